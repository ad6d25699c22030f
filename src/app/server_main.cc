#include <fmt/core.h>

#include "base/version.h"

int main() { fmt::print("Keybell {}\n", keybell::Version()); }
