#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "resp/input_buffer.h"
#include "storage/scratch_file.h"

namespace keybell {

// Takes a primary's snapshot from the link into a file. It comes after its size or, from a primary
// that writes it straight to the socket, between two copies of a random mark.
class Download {
 public:
  // `heading` is the line that announces it.
  static Result<Download> Begin(std::string_view heading, const Disk& disk);

  // Takes the snapshot's bytes, and returns whether they were the last.
  Result<bool> Take(InputBuffer& input);

  const ScratchFile& file() const { return *file_; }
  const std::optional<uint64_t>& total() const { return total_; }

 private:
  std::unique_ptr<ScratchFile> file_;
  std::optional<uint64_t> total_;
  std::string mark_;
};

}  // namespace keybell
