#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "base/result.h"
#include "load/options.h"

namespace keybell::load {

// Rounds of command templates, encoded once. Every placeholder has a fixed width, so making new
// requests only overwrites digits.
class Batch {
 public:
  static Result<Batch> Compile(std::span<const Command> round, size_t rounds, uint64_t seed);

  // Requests with fresh numbers, for at most the rounds compiled. Valid until the next call.
  std::string_view Next(size_t rounds);

 private:
  enum class Draw { kRandom, kZipf, kNext, kSame };

  struct Number {
    Draw draw;
    size_t offset;  // within a round
    size_t width;
    uint64_t low;
    uint64_t count;
    double log_of_ranks;
    uint64_t position = 0;
  };

  explicit Batch(uint64_t seed) : random_(seed) {}

  Status AppendCommand(std::string_view text);
  Status AppendArgument(std::string_view text);
  Status AppendPlaceholder(std::string_view text, std::string& argument);
  uint64_t Choose(Number& number, uint64_t previous);

  std::string bytes_;
  size_t round_size_ = 0;
  std::vector<Number> numbers_;
  Random random_;
};

}  // namespace keybell::load
