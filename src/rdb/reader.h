#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/byte_reader.h"
#include "base/result.h"
#include "types/value.h"

namespace keybell {

// Reading trusts nothing: any bytes give an error or a sound value, in memory bounded by what they
// really hold. An error gives the cause, and the key if there is one; the caller adds the file and
// the reader's offset.

// Whether a file that starts with these bytes, of which it needs 6, means to be a snapshot.
bool LooksLikeRdb(std::string_view start);

inline constexpr int kFirstVersionWithChecksum = 5;

struct RdbHeader {
  int version;
  bool from_valkey;  // which gives some type numbers its own meaning
  std::map<std::string, std::string, std::less<>> aux;
};

// Reads up to the first thing that is not an auxiliary field.
Result<RdbHeader> ReadRdbHeader(ByteReader& in);

// Takes the contents of a file. Views last for the call. Deadlines that have passed come too.
class RdbSink {
 public:
  virtual Status Select(uint64_t db) = 0;
  // A hint, already capped at what the rest of the file could hold.
  virtual void Expect(size_t keys) = 0;
  // Names the next key before its value is decoded, which leaves time for a cache miss.
  virtual void Foresee(std::string_view /*key*/) {}
  virtual void AddString(std::string_view key, std::string_view string, int64_t deadline) = 0;
  // Never a vacant collection.
  virtual void AddValue(std::string_view key, OwnedValue value, int64_t deadline) = 0;
  // The source of a library of functions.
  virtual Status AddLibrary(std::string_view /*code*/) { return Ok(); }

 protected:
  ~RdbSink() = default;
};

// Reads what follows the header, through the checksum, which it checks.
Status ReadRdbBody(ByteReader& in, const RdbHeader& header, RdbSink& sink);

}  // namespace keybell
