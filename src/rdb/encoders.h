#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "rdb/format.h"
#include "rdb/output.h"
#include "types/bloom.h"
#include "types/hash.h"
#include "types/list.h"
#include "types/set.h"
#include "types/sorted_set.h"
#include "types/string.h"

namespace keybell {

// An encoder writes one value: Start once, then Continue until it returns true. Continue stops when
// the output has no more room, but always gets further. The value must not change meanwhile.

class StringEncoder {
 public:
  explicit StringEncoder(const Value& value) : text_(String(value).view()) {}

  static RdbType type() { return RdbType::kString; }
  void Start(RdbOutput& /*out*/) {}
  bool Continue(RdbOutput& out) { return out.StringFrom(text_, offset_); }

 private:
  std::string_view text_;
  size_t offset_ = 0;
};

class ListEncoder {
 public:
  explicit ListEncoder(const Value& value)
      : reader_(List(value).Read(End::kFront)), left_(List(value).size()) {}

  static RdbType type() { return RdbType::kList; }
  void Start(RdbOutput& out) const { out.Length(left_); }
  bool Continue(RdbOutput& out);

 private:
  List::Reader reader_;
  size_t left_;
};

class SetEncoder {
 public:
  explicit SetEncoder(const Value& value) : set_(value) {}

  RdbType type() const;
  void Start(RdbOutput& out) const;
  bool Continue(RdbOutput& out);

 private:
  Set set_;
  uint64_t cursor_ = 0;
};

class SortedSetEncoder {
 public:
  explicit SortedSetEncoder(const Value& value) : set_(value), left_(set_.size()) {}

  static RdbType type() { return RdbType::kSortedSet; }
  void Start(RdbOutput& out) const { out.Length(left_); }
  bool Continue(RdbOutput& out);

 private:
  SortedSet set_;
  size_t left_;
};

class HashEncoder {
 public:
  explicit HashEncoder(const Value& value)
      : hash_(value), earliest_(value.boxed() ? value.object().next_deadline() : kNever) {}

  void set_for_valkey(bool for_valkey) { for_valkey_ = for_valkey; }
  RdbType type() const {
    if (earliest_ == kNever) return RdbType::kHash;
    return for_valkey_ ? RdbType::kEarlyTimedHash : RdbType::kTimedHash;
  }
  void Start(RdbOutput& out) const;
  bool Continue(RdbOutput& out);

 private:
  Hash hash_;
  int64_t earliest_;
  bool for_valkey_ = false;
  uint64_t cursor_ = 0;
};

class BloomEncoder {
 public:
  explicit BloomEncoder(const Value& value)
      : filter_(value.object<BloomFilter>()), plan_(filter_.plan()) {}

  static RdbType type() { return RdbType::kModule; }
  void Start(RdbOutput& out) const;
  bool Continue(RdbOutput& out);

 private:
  const BloomFilter& filter_;
  BloomPlan plan_;
  size_t layer_ = 0;
  size_t bytes_before_layer_ = 0;
  size_t offset_in_layer_ = 0;
};

}  // namespace keybell
