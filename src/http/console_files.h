#pragma once

#include <span>
#include <string_view>

namespace keybell::http {

struct ConsoleFile {
  std::string_view path;
  std::string_view type;
  std::string_view content;
};

// The files of the folder `console`, which the build embeds.
std::span<const ConsoleFile> ConsoleFiles();

}  // namespace keybell::http
