#include "script/script_random.h"

#include <cmath>

namespace keybell {

void ScriptRandom::AddTo(lua_State* lua) {
  SetMethod(lua, "random", Random, this);
  SetMethod(lua, "randomseed", Seed, this);
}

double ScriptRandom::Draw() {
  uint64_t& state = seeded_ ? seeded_state_ : shared_state_;
  state = (state * 0x5DEECE66D + 0xB) % (uint64_t{1} << 48);
  return static_cast<double>((state >> 17) % INT32_MAX) / INT32_MAX;
}

int ScriptRandom::Random(lua_State* lua) {
  const double fraction = OwnerOfCall<ScriptRandom>(lua).Draw();
  const int count = lua_gettop(lua);
  if (count > 2) return luaL_error(lua, "wrong number of arguments");
  if (count == 0) {
    lua_pushnumber(lua, fraction);
    return 1;
  }
  const double low = count == 2 ? std::trunc(luaL_checknumber(lua, 1)) : 1;
  const double high = std::trunc(luaL_checknumber(lua, count));
  luaL_argcheck(lua, low <= high, count, "interval is empty");
  lua_pushnumber(lua, std::floor(fraction * (high - low + 1)) + low);
  return 1;
}

int ScriptRandom::Seed(lua_State* lua) {
  auto& random = OwnerOfCall<ScriptRandom>(lua);
  const auto seed = static_cast<uint32_t>(luaL_checkinteger(lua, 1));
  random.seeded_state_ = uint64_t{seed} << 16 | 0x330E;
  random.seeded_ = true;
  return 0;
}

}  // namespace keybell
