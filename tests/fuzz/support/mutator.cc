#include "support/mutator.h"

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>

namespace keybell {
namespace {

// clang-format off
constexpr std::string_view kEdges[] = {
    "0", "1", "2", "-1", "-2", "64", "127", "128", "255", "256", "513", "65535", "65536",
    "2147483647", "2147483648", "-2147483648", "4294967295", "4294967296", "9007199254740993",
    "4611686018427387904", "9223372036854775", "9223372036854775806", "9223372036854775807",
    "-9223372036854775807", "-9223372036854775808", "18446744073709551615",
    "18446744073709551615-18446744073709551615", "1800000000001", "70368744177663", "0.5", "-0",
    "1e308", "-1e308", "5e-324", "inf", "-inf", "nan", "\"\"", "*", "{x*70}", "{x*20000}"};
// clang-format on
constexpr std::string_view kEdgeBytes("\x00\x01\x3f\x40\x7f\x80\x81\xc3\xfe\xff", 10);
constexpr std::string_view kWordEnds = " \r\n,()";

struct Span {
  size_t start;
  size_t size;
};

// A stretch without any of `ends`, around a random place.
Span PickSpan(std::string_view text, std::string_view ends, Random& random) {
  const size_t at = random.Below(text.size() + 1);
  const size_t start = text.substr(0, at).find_last_of(ends) + 1;
  return {start, std::min(text.find_first_of(ends, at), text.size()) - start};
}

std::string Pick(std::string_view text, std::string_view ends, Random& random) {
  const auto [start, size] = PickSpan(text, ends, random);
  return std::string(text.substr(start, size));
}

}  // namespace

Mutator::Mutator(std::vector<std::string> seeds) : seeds_(std::move(seeds)) {}

std::string Mutator::Mutate(std::string input, Random& random) const {
  constexpr size_t kBytesPerChange = 64;
  for (size_t left = 1 + random.Below(2 + input.size() / kBytesPerChange); left > 0; --left) {
    MutateOnce(input, random);
  }
  return input;
}

void Mutator::MutateOnce(std::string& input, Random& random) const {
  const std::string_view donor = random.Below(2) == 0 ? input : seeds_[random.Below(seeds_.size())];
  const Span word = PickSpan(input, kWordEnds, random);
  const Span line = PickSpan(input, "\n", random);
  const size_t at = random.Below(input.size());
  switch (random.Below(11)) {
    case 0:
    case 1:
      input.replace(word.start, word.size, kEdges[random.Below(std::size(kEdges))]);
      break;
    case 2:
      input.replace(word.start, word.size, Pick(donor, kWordEnds, random));
      break;
    case 3:
      input.insert(word.start + word.size, " " + Pick(donor, kWordEnds, random));
      break;
    case 4:
      input.erase(word.start, word.size);
      break;
    case 5:
    case 6:
      input.insert(line.start, Pick(donor, "\n", random) + "\n");
      break;
    case 7:
      input.erase(line.start, line.size + 1);
      break;
    case 8:
      input.replace(at, 1, 1, kEdgeBytes[random.Below(kEdgeBytes.size())]);
      break;
    case 9:
      input.replace(at, 1, 1, static_cast<char>(input[at] ^ (1 << random.Below(8))));
      break;
    default:
      input.replace(at, random.Below(8),
                    std::string(donor.substr(random.Below(donor.size()), random.Below(16))));
  }
}

}  // namespace keybell
