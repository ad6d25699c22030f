#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "types/value.h"

namespace keybell {

// The newest version that both Redis and Valkey load, and the first that has field deadlines.
inline constexpr int kRdbVersion = 11;
inline constexpr int kRdbVersionWithFieldDeadlines = 12;

// The parts of a file, in order: a header, any others, and the end, then 8 bytes of checksum.
void AppendRdbHeader(std::string& out, int version);
void AppendRdbAux(std::string& out, std::string_view name, std::string_view value);
void AppendRdbLibrary(std::string& out, std::string_view code);
// The records after it belong to this database. A file may return to one.
void AppendRdbSelect(std::string& out, int db);
// A hint for the selected database.
void AppendRdbSizes(std::string& out, size_t keys, size_t deadlines);
void AppendRdbEnd(std::string& out);

struct RdbRecord {
  std::string_view key;
  Type type;
  Value value;
  int64_t deadline;  // or kNever
  // A hash with field deadlines then takes Valkey's form, and the file Valkey's header.
  bool for_valkey = false;
};

// The version that a file or payload needs to hold this value.
int RdbVersionFor(Type type, const Value& value, bool for_valkey = false);

void AppendRdbRecord(std::string& out, const RdbRecord& record, bool compress);

// Writes one record in slices. What it refers to must stay unchanged until the last.
class RdbRecordStream {
 public:
  RdbRecordStream(const RdbRecord& record, bool compress);
  ~RdbRecordStream();

  // Appends about `budget` bytes, and returns true if they were the last.
  bool Continue(std::string& out, size_t budget);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace keybell
