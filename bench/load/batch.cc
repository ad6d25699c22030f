#include "load/batch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <fstream>
#include <iterator>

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

Status AppendFile(const std::string& path, std::string& argument) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return Error("cannot read {}", path);
  argument.append(std::istreambuf_iterator<char>(file), {});
  return Ok();
}

}  // namespace

Result<Batch> Batch::Compile(std::span<const Command> round, size_t rounds, uint64_t seed) {
  Batch batch(seed);
  for (const Command& command : round) KB_TRY(batch.AppendCommand(command.text));
  batch.round_size_ = batch.bytes_.size();
  if (batch.round_size_ * rounds > kMaxBatchSize) return TooLarge();
  for (size_t i = 1; i < rounds; ++i) batch.bytes_.append(batch.bytes_, 0, batch.round_size_);
  return batch;
}

std::string_view Batch::Next(size_t rounds, uint64_t connection, uint64_t connections) {
  for (size_t round = 0; round < rounds; ++round) {
    char* const start = bytes_.data() + round * round_size_;
    for (Number& number : numbers_) {
      number.value = Choose(number, connection, connections);
      WritePadded(start + number.offset, number.width, number.value);
    }
  }
  return {bytes_.data(), rounds * round_size_};
}

uint64_t Batch::Choose(Number& number, uint64_t connection, uint64_t connections) {
  switch (number.draw) {
    case Draw::kRandom:
      return number.low + random_.Below(number.count);
    case Draw::kOwn: {
      const uint64_t first = connection % number.count;
      const uint64_t choices = (number.count - first + connections - 1) / connections;
      return number.low + first + connections * random_.Below(choices);
    }
    case Draw::kZipf: {
      // Inverts the continuous density 1/x, which needs no table.
      const auto rank = static_cast<uint64_t>(std::exp(random_.Fraction() * number.log_of_ranks));
      return number.low + std::min(rank, number.count) - 1;
    }
    case Draw::kNext:
      if (number.stayed++ == number.stay) {
        number.stayed = 1;
        if (++number.position == number.count) number.position = 0;
      }
      return number.low + number.position;
    case Draw::kSame:
      break;
  }
  return numbers_[number.source].value;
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
  if (text.starts_with("file:")) return AppendFile(std::string(text.substr(5)), argument);
  const std::vector<std::string_view> parts = Split(text, ':');
  if (parts.size() == 2 && (parts[0] == "bytes" || parts[0] == "noise")) {
    const auto size = ParseUnsigned(parts[1]);
    return size ? AppendFiller(parts[0], *size, argument) : malformed();
  }
  std::optional<Number> number = ParseNumber(parts);
  if (!number) return malformed();
  number->offset = argument.size();
  argument.append(number->width, '0');
  numbers_.push_back(*number);
  return Ok();
}

Status Batch::AppendFiller(std::string_view kind, uint64_t size, std::string& argument) const {
  if (size > kMaxBatchSize || bytes_.size() + argument.size() + size > kMaxBatchSize) {
    return TooLarge();
  }
  argument.append(size, 'x');
  if (kind == "bytes") return Ok();
  Random random(size);
  for (char& letter : std::span(argument).last(size)) {
    letter = static_cast<char>('a' + random.Below(26));
  }
  return Ok();
}

std::optional<Batch::Number> Batch::ParseNumber(std::span<const std::string_view> parts) const {
  if (parts.empty()) return std::nullopt;
  Number number{.draw = Draw::kSame};
  if (parts[0] == "same" && parts.size() <= 2) {
    number.source = (parts.size() == 1 ? numbers_.size() : ParseUnsigned(parts[1]).value_or(0)) - 1;
    if (number.source >= numbers_.size()) return std::nullopt;
    number.width = numbers_[number.source].width;
    return number;
  }

  if (parts[0] == "random") number.draw = Draw::kRandom;
  if (parts[0] == "own") number.draw = Draw::kOwn;
  if (parts[0] == "zipf") number.draw = Draw::kZipf;
  if (parts[0] == "next") number.draw = Draw::kNext;
  const bool stays = number.draw == Draw::kNext && parts.size() == 3;
  if (stays) number.stay = ParseUnsigned(parts[2]).value_or(0);
  if (number.draw == Draw::kSame || (parts.size() != 2 && !stays) || number.stay == 0) {
    return std::nullopt;
  }
  const std::vector<std::string_view> bounds = Split(parts[1], '-');
  if (bounds.size() != 2) return std::nullopt;
  const auto low = ParseUnsigned(bounds[0]);
  const auto high = ParseUnsigned(bounds[1]);
  number.width = bounds[1].size();
  if (!low || !high || *low > *high || number.width > kMaxWidth) return std::nullopt;
  number.low = *low;
  number.count = *high - *low + 1;
  number.log_of_ranks = std::log(static_cast<double>(number.count + 1));
  return number;
}

}  // namespace keybell::load
