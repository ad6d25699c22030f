#include "load/batch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/numbers.h"
#include "load/split.h"

namespace keybell::load {
namespace {

constexpr size_t kMaxBatchSize = size_t{1} << 30;
constexpr size_t kMaxWidth = 18;

constexpr auto kDigitPairs = [] {
  std::array<std::array<char, 2>, 100> pairs{};
  for (int i = 0; i < 100; ++i) pairs[i] = {char('0' + i / 10), char('0' + i % 10)};
  return pairs;
}();

void WritePadded(char* to, size_t width, uint64_t value) {
  for (; width >= 2; width -= 2, value /= 100) {
    std::memcpy(to + width - 2, kDigitPairs[value % 100].data(), 2);
  }
  if (width == 1) *to = static_cast<char>('0' + value);
}

Status TooLarge() { return Error("a batch may take {} bytes at most", kMaxBatchSize); }

}  // namespace

Result<Batch> Batch::Compile(std::span<const Command> round, size_t rounds, uint64_t seed) {
  Batch batch(seed);
  for (const Command& command : round) KB_TRY(batch.AppendCommand(command.text));
  batch.round_size_ = batch.bytes_.size();
  if (batch.round_size_ * rounds > kMaxBatchSize) return TooLarge();
  for (size_t i = 1; i < rounds; ++i) batch.bytes_.append(batch.bytes_, 0, batch.round_size_);
  return batch;
}

std::string_view Batch::Next(size_t rounds) {
  for (size_t round = 0; round < rounds; ++round) {
    char* const start = bytes_.data() + round * round_size_;
    uint64_t value = 0;
    for (Number& number : numbers_) {
      value = Choose(number, value);
      WritePadded(start + number.offset, number.width, value);
    }
  }
  return {bytes_.data(), rounds * round_size_};
}

uint64_t Batch::Choose(Number& number, uint64_t previous) {
  switch (number.draw) {
    case Draw::kRandom:
      return number.low + random_.Below(number.count);
    case Draw::kZipf: {
      // Inverts the continuous density 1/x, which needs no table.
      const auto rank = static_cast<uint64_t>(std::exp(random_.Fraction() * number.log_of_ranks));
      return number.low + std::min(rank, number.count) - 1;
    }
    case Draw::kNext:
      if (number.position == number.count) number.position = 0;
      return number.low + number.position++;
    case Draw::kSame:
      break;
  }
  return previous;
}

Status Batch::AppendCommand(std::string_view text) {
  const std::vector<std::string_view> arguments = Split(text, ' ');
  if (arguments.empty()) return Error("a command is empty");
  bytes_ += fmt::format("*{}\r\n", arguments.size());
  for (const std::string_view argument : arguments) KB_TRY(AppendArgument(argument));
  return Ok();
}

Status Batch::AppendArgument(std::string_view text) {
  const size_t earlier_numbers = numbers_.size();
  std::string argument;
  for (size_t open = text.find('{'); open != text.npos; open = text.find('{')) {
    const size_t close = text.find('}', open);
    if (close == text.npos) return Error("no closing brace in '{}'", text);
    argument += text.substr(0, open);
    KB_TRY(AppendPlaceholder(text.substr(open + 1, close - open - 1), argument));
    text.remove_prefix(close + 1);
  }
  argument += text;

  bytes_ += fmt::format("${}\r\n", argument.size());
  for (Number& number : std::span(numbers_).subspan(earlier_numbers)) {
    number.offset += bytes_.size();
  }
  bytes_.append(argument).append("\r\n");
  return Ok();
}

Status Batch::AppendPlaceholder(std::string_view text, std::string& argument) {
  const auto malformed = [text] { return Error("bad placeholder {{{}}}; see --help", text); };
  const std::vector<std::string_view> parts = Split(text, ':');
  Number number{.draw = Draw::kSame, .offset = argument.size()};

  if (text == "same" && !numbers_.empty()) {
    number.width = numbers_.back().width;
  } else if (parts.size() != 2) {
    return malformed();
  } else if (parts[0] == "bytes") {
    const auto size = ParseUnsigned(parts[1]);
    if (!size) return malformed();
    if (*size > kMaxBatchSize || bytes_.size() + argument.size() + *size > kMaxBatchSize) {
      return TooLarge();
    }
    argument.append(*size, 'x');
    return Ok();
  } else {
    if (parts[0] == "random") number.draw = Draw::kRandom;
    if (parts[0] == "zipf") number.draw = Draw::kZipf;
    if (parts[0] == "next") number.draw = Draw::kNext;
    const std::vector<std::string_view> bounds = Split(parts[1], '-');
    if (number.draw == Draw::kSame || bounds.size() != 2) return malformed();
    const auto low = ParseUnsigned(bounds[0]);
    const auto high = ParseUnsigned(bounds[1]);
    number.width = bounds[1].size();
    if (!low || !high || *low > *high || number.width > kMaxWidth) return malformed();
    number.low = *low;
    number.count = *high - *low + 1;
    number.log_of_ranks = std::log(static_cast<double>(number.count + 1));
  }
  argument.append(number.width, '0');
  numbers_.push_back(number);
  return Ok();
}

}  // namespace keybell::load
