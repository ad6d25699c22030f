#include "rdb/packings.h"

namespace keybell {
namespace {

constexpr uint8_t kEndMark = 0xff;
// In the place of a count that is too large.
constexpr size_t kUncounted = UINT16_MAX;

int64_t SignExtend(uint64_t number, size_t bits) {
  return static_cast<int64_t>(number << (64 - bits)) >> (64 - bits);
}

// Takes bytes from the front. Past the end it gives zeros, and is no longer ok.
class Bytes {
 public:
  explicit Bytes(RdbInput& in) : in_(in), rest_(in.String()) {}

  bool ok() const { return ok_; }
  size_t left() const { return rest_.size(); }
  // Whether an element is next. However small that is here, it takes memory once unpacked.
  bool More() {
    constexpr size_t kElementCost = 4 * sizeof(std::string_view);
    return !rest_.empty() && static_cast<uint8_t>(rest_[0]) != kEndMark &&
           in_.MayExpand(kElementCost);
  }
  bool Finished() { return ok_ && left() == 1 && !More(); }
  void Fail() {
    ok_ = false;
    rest_ = {};
  }

  std::string_view Take(size_t size) {
    if (size > rest_.size()) {
      Fail();
      return {};
    }
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  // Little-endian.
  uint64_t Unsigned(size_t size) {
    uint64_t number = 0;
    CopyTo(reinterpret_cast<char*>(&number), Take(size));
    return number;
  }
  int64_t Signed(size_t size) { return SignExtend(Unsigned(size), 8 * size); }

 private:
  RdbInput& in_;
  std::string_view rest_;
  bool ok_ = true;
};

void TakeListpackElement(Bytes& bytes, Elements& elements) {
  const uint64_t first = bytes.Unsigned(1);
  if (first < 0x80) return elements.AddNumber(static_cast<int64_t>(first));
  if (first < 0xc0) return elements.Refer(bytes.Take(first & 0x3f));
  if (first < 0xe0) return elements.AddNumber(SignExtend(first << 8 | bytes.Unsigned(1), 13));
  if (first < 0xf0) return elements.Refer(bytes.Take((first & 0x0f) << 8 | bytes.Unsigned(1)));
  if (first == 0xf0) return elements.Refer(bytes.Take(bytes.Unsigned(4)));
  if (first < 0xf4) return elements.AddNumber(bytes.Signed(first - 0xf1 + 2));
  if (first == 0xf4) return elements.AddNumber(bytes.Signed(8));
  bytes.Fail();
}

// An element ends in its own size, in digits of 7 bits. Their number follows from the digits,
// since older versions of Redis and Valkey put a zero before 2^14 - 1, 2^21 - 1 and 2^28 - 1.
bool TakeTrailer(Bytes& bytes, size_t element_size) {
  size_t stated = 0;
  while (stated < element_size && bytes.ok()) stated = stated << 7 | (bytes.Unsigned(1) & 0x7f);
  return stated == element_size;
}

[[gnu::flatten]] bool UnpackListpack(Bytes bytes, Elements& elements) {
  const size_t size = bytes.left();
  if (bytes.Unsigned(4) != size) return false;
  const size_t count = bytes.Unsigned(2);
  elements.Reserve(count);
  while (bytes.More()) {
    const size_t before = bytes.left();
    TakeListpackElement(bytes, elements);
    if (!TakeTrailer(bytes, before - bytes.left())) return false;
  }
  return bytes.Finished() && (count == elements.size() || count == kUncounted);
}

// Ziplists and zipmaps give a size in one byte, or in four after this one.
uint64_t TakeOldSize(Bytes& bytes) {
  constexpr uint64_t kWide = 0xfe;
  const uint64_t first = bytes.Unsigned(1);
  if (first == kEndMark) bytes.Fail();
  return first == kWide ? bytes.Unsigned(4) : first;
}

void TakeZiplistElement(Bytes& bytes, Elements& elements) {
  const uint64_t first = bytes.Unsigned(1);
  if (first < 0x40) return elements.Refer(bytes.Take(first));
  if (first < 0x80) return elements.Refer(bytes.Take((first & 0x3f) << 8 | bytes.Unsigned(1)));
  if (first < 0xc0) return elements.Refer(bytes.Take(__builtin_bswap32(bytes.Unsigned(4))));
  if (first == 0xc0) return elements.AddNumber(bytes.Signed(2));
  if (first == 0xd0) return elements.AddNumber(bytes.Signed(4));
  if (first == 0xe0) return elements.AddNumber(bytes.Signed(8));
  if (first == 0xf0) return elements.AddNumber(bytes.Signed(3));
  if (first == 0xfe) return elements.AddNumber(bytes.Signed(1));
  if (first > 0xf0 && first < 0xfe) return elements.AddNumber(static_cast<int64_t>(first - 0xf1));
  bytes.Fail();
}

bool UnpackZiplist(Bytes bytes, Elements& elements) {
  const size_t size = bytes.left();
  if (bytes.Unsigned(4) != size) return false;
  bytes.Take(4);  // where the last element starts
  const size_t count = bytes.Unsigned(2);
  for (size_t previous = 0; bytes.More();) {
    const size_t before = bytes.left();
    if (TakeOldSize(bytes) != previous) return false;
    TakeZiplistElement(bytes, elements);
    previous = before - bytes.left();
  }
  return bytes.Finished() && (count == elements.size() || count == kUncounted);
}

bool UnpackZipmap(Bytes bytes, Elements& elements) {
  constexpr size_t kMaxCounted = 253;
  const size_t count = bytes.Unsigned(1);
  while (bytes.More()) {
    elements.Refer(bytes.Take(TakeOldSize(bytes)));
    const size_t size = TakeOldSize(bytes);
    const size_t padding = bytes.Unsigned(1);
    elements.Refer(bytes.Take(size));
    bytes.Take(padding);
  }
  return bytes.Finished() && (2 * count == elements.size() || count > kMaxCounted);
}

}  // namespace

std::span<const std::string_view> ReadPacking(RdbInput& in, Packing packing, Elements& room) {
  room.Clear();
  const Bytes bytes(in);
  switch (packing) {
    case Packing::kListpack:
      in.Require(UnpackListpack(bytes, room), "a listpack is damaged");
      break;
    case Packing::kZiplist:
      in.Require(UnpackZiplist(bytes, room), "a ziplist is damaged");
      break;
    case Packing::kZipmap:
      in.Require(UnpackZipmap(bytes, room), "a zipmap is damaged");
      break;
  }
  if (!in.ok()) room.Clear();
  return room.Views();
}

[[gnu::flatten]] std::vector<int64_t> ReadIntset(RdbInput& in) {
  Bytes bytes(in);
  const size_t width = bytes.Unsigned(4);
  const size_t count = bytes.Unsigned(4);
  const bool sound = bytes.ok() && (width == 2 || width == 4 || width == 8);
  if (!in.Require(sound && bytes.left() == width * count, "an intset is damaged") ||
      !in.MayExpand(count * sizeof(int64_t))) {
    return {};
  }
  std::vector<int64_t> numbers(count);
  for (int64_t& number : numbers) {
    number = width == 2 ? bytes.Signed(2) : width == 4 ? bytes.Signed(4) : bytes.Signed(8);
  }
  return numbers;
}

}  // namespace keybell
