#pragma once

#include <cstdint>
#include <optional>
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
  // They are for the `connection`-th of so many connections.
  std::string_view Next(size_t rounds, uint64_t connection = 0, uint64_t connections = 1);

 private:
  enum class Draw { kRandom, kOwn, kZipf, kNext, kSame };

  struct Number {
    Draw draw;
    size_t offset;  // within a round
    size_t width;
    uint64_t low;
    uint64_t count;
    double log_of_ranks;
    uint64_t stay = 1;  // rounds at each number, for kNext
    size_t source = 0;  // the number to repeat, for kSame
    uint64_t stayed = 0;
    uint64_t position = 0;
    uint64_t value = 0;
  };

  explicit Batch(uint64_t seed) : random_(seed) {}

  Status AppendCommand(std::string_view text);
  Status AppendArgument(std::string_view text);
  Status AppendPlaceholder(std::string_view text, std::string& argument);
  Status AppendFiller(std::string_view kind, uint64_t size, std::string& argument) const;
  std::optional<Number> ParseNumber(std::span<const std::string_view> parts) const;
  uint64_t Choose(Number& number, uint64_t connection, uint64_t connections);

  std::string bytes_;
  size_t round_size_ = 0;
  std::vector<Number> numbers_;
  Random random_;
};

}  // namespace keybell::load
