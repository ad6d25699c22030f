#pragma once

#include <cstdint>

#include "script/stack.h"

namespace keybell {

// math.random, with the numbers that Redis gives: those of POSIX's lrand48. Scripts draw from one
// sequence, but a seed holds only for the script that set it.
class ScriptRandom {
 public:
  // Sets `random` and `randomseed` in the table on top.
  void AddTo(lua_State* lua);
  void ForgetSeed() { seeded_ = false; }

 private:
  static int Random(lua_State* lua);
  static int Seed(lua_State* lua);
  double Draw();

  uint64_t shared_state_ = 0x1234ABCD330E;
  uint64_t seeded_state_ = 0;
  bool seeded_ = false;
};

}  // namespace keybell
