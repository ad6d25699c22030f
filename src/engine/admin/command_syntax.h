#pragma once

#include <string_view>

namespace keybell {

// The arguments of a command or subcommand, by its name in the table; empty if it takes none.
//
//   WORD  is typed as it stands      [a]      may be left out      a...   once or more
//   word  stands for a value         <a b>    a group              a | b  one of them
std::string_view SyntaxOf(std::string_view name);

// As COMMAND DOCS gives it, for a word in lower case: "key", "integer", "string" and so on.
std::string_view TypeOfArgument(std::string_view word);

}  // namespace keybell
