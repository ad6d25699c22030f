#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace keybell {

// The files of tests/fuzz/seeds/NAME, in the order of their names.
std::vector<std::string> SeedsOf(std::string_view name);

// The commands of the written cases, a few cases to a text, each in a database of its own.
std::vector<std::string> WrittenCommands();

// A line of those, with {ab*500} and {1..200: f# v#} spelled out, up to some hundred kilobytes.
std::string Expand(std::string_view line);

// `text` once for each number of a range such as 1..300, which replaces #.
std::vector<std::string> ForEachNumber(std::string_view range, std::string_view text);

}  // namespace keybell
