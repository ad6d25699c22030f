#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"

namespace keybell::cluster::etcd {

// Reads one HTTP response, which may be a stream without end.
class ResponseReader {
 public:
  // Of a body, less the lines that have been taken.
  static constexpr size_t kMaxBody = 64 * kMiB;
  static constexpr size_t kMaxHead = 16 * kKiB;

  ResponseReader();
  ~ResponseReader();

  // The bytes may be cut anywhere.
  Status Feed(std::string_view bytes);
  // Whether the response is complete, given that no more bytes come.
  bool EndInput();

  bool complete() const;
  // These are for a complete one.
  int status() const;
  bool keeps_connection() const;
  const std::string& body() const;

  // Takes the body's next line, if all of it has come.
  std::optional<std::string> TakeLine();

 private:
  struct Parser;

  std::unique_ptr<Parser> parser_;
  std::string unparsed_;
  size_t taken_ = 0;     // of the body
  size_t searched_ = 0;  // of the body, for the end of a line
};

}  // namespace keybell::cluster::etcd
