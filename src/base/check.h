#pragma once

namespace keybell {

[[noreturn]] void CheckFailed(const char* condition, const char* file, int line);

}  // namespace keybell

// Stops the process if an invariant is broken, in every build. Hot paths use assert instead.
#define KB_CHECK(condition)                          \
  (__builtin_expect(static_cast<bool>(condition), 1) \
       ? void()                                      \
       : ::keybell::CheckFailed(#condition, __FILE__, __LINE__))
