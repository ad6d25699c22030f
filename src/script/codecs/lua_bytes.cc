#include "script/codecs/lua_bytes.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <span>

#include "base/numbers.h"

namespace keybell {
namespace {

struct Member {
  uint64_t head;  // the first eight bytes, which settle most comparisons
  // A userdata holds less than 2 GiB.
  uint32_t start;
  uint32_t size;
};

}  // namespace

char* WriteRounded(char* to, double number, int digits) {
  const bool all_digits_fit = digits == kLuaDigits && std::abs(number) < 1e14;
  const int64_t whole = all_digits_fit ? static_cast<int64_t>(number) : 0;
  if (all_digits_fit && whole == number && (whole != 0 || !std::signbit(number))) {
    return WriteInteger(to, whole);
  }
  return std::to_chars(to, to + kMaxNumberSize, number, std::chars_format::general, digits).ptr;
}

void Pacer::CallHook() {
  work_ = 0;
  lua_Debug event{};
  event.event = LUA_HOOKCOUNT;
  if (const lua_Hook hook = lua_gethook(lua_)) hook(lua_, &event);
}

void LuaBytes::Grow(size_t bytes) {
  capacity_ = std::max(2 * capacity_, size_ + bytes + sizeof(small_));
  void* larger = lua_newuserdata(lua_, capacity_);
  data_ = static_cast<char*>(std::memcpy(larger, data_, size_));
  lua_replace(lua_, slot_);
}

void MemberSorter::Add(size_t start) {
  Store<uint64_t>(output_.Reserve(sizeof(uint64_t)), 0);
  const Member member{__builtin_bswap64(Load<uint64_t>(output_.data() + start)),
                      static_cast<uint32_t>(start), static_cast<uint32_t>(output_.size() - start)};
  members_.Append({reinterpret_cast<const char*>(&member), sizeof(member)});
}

void MemberSorter::Close(size_t opened) {
  const std::span members(reinterpret_cast<Member*>(members_.data() + opened),
                          (members_.size() - opened) / sizeof(Member));
  members_.EndAt(members_.data() + opened);
  if (members.size() < 2) return;

  const size_t start = members.front().start;
  const size_t size = output_.size() - start;
  pacer_.Step(size);
  char* const sorted = output_.Reserve(size);
  const auto bytes = [data = output_.data()](const Member& member) {
    return std::string_view(data + member.start, member.size);
  };
  std::sort(members.begin(), members.end(), [&](const Member& left, const Member& right) {
    return left.head != right.head ? left.head < right.head : bytes(left) < bytes(right);
  });
  char* to = sorted;
  for (const Member& member : members) to = CopyTo(to, bytes(member));
  std::memcpy(output_.data() + start, sorted, size);
}

}  // namespace keybell
