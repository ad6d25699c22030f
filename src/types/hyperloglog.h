#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "types/hyperloglog_sparse.h"
#include "types/string.h"

namespace keybell {

// A string in Redis's HyperLogLog layout: "HYLL", a byte that is 0 for dense and 1 for sparse,
// three unused bytes, the cached count (8 bytes, with the top bit set while it is stale), and
// 16,384 registers. Dense ones take six bits each, the lowest bit first.
//
// Clients can store any string, so all but Clear need well_formed(), and can still find sparse
// registers corrupt.
class HyperLogLog {
 public:
  static constexpr Type kType = Type::kString;
  static constexpr size_t kRegisterCount = 16384;
  using Registers = std::array<uint8_t, kRegisterCount>;

  enum class Outcome : uint8_t { kUnchanged, kChanged, kCorrupt };

  HyperLogLog() = default;
  explicit HyperLogLog(Value value) : string_(value) {}
  const Value& value() const { return string_.value(); }

  bool well_formed() const;
  bool dense() const;
  std::optional<int64_t> cached_count() const;

  // Empty if the registers are corrupt.
  std::optional<int64_t> Count() const;
  static int64_t Count(const Registers& registers);
  // Raises `registers` to this one's. False if those are corrupt.
  bool MergeInto(Registers& registers) const;

  void Clear();
  void CacheCount(int64_t count);
  // A sparse string that would grow past `max_sparse_size` becomes dense.
  Outcome Add(std::string_view element, size_t max_sparse_size);
  // Takes on `registers`, into which this one has been merged.
  void RaiseTo(const Registers& registers, bool make_dense, size_t max_sparse_size);

 private:
  std::string_view body() const;
  std::span<char> bytes() { return string_.Extend(0); }
  void MarkStale();
  void StoreDense(const Registers& registers);
  Outcome Raise(size_t index, uint8_t value, size_t max_sparse_size, sparse::Position& from);
  Outcome RaiseDense(size_t index, uint8_t value);

  String string_;
};

}  // namespace keybell
