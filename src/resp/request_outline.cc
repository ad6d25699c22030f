#include "resp/request_outline.h"

namespace keybell {

void RequestOutline::Draw(std::string_view input, RequestWords& scratch,
                          BufferVector<uint32_t>& marks) {
  RequestParser parser;
  input = input.substr(0, kLongestInput);
  // The words of an inline command are no slices of the input.
  while (input.starts_with('*')) {
    scratch.Clear();
    const auto [outcome, size] = parser.Parse(input, {kLongestInput, true}, scratch);
    if (outcome != RequestParser::Outcome::kComplete) return;
    marks.push_back(size);
    marks.push_back(scratch.words.size());
    for (const std::string_view word : scratch.words) {
      marks.push_back(word.data() - input.data());
      marks.push_back(word.size());
    }
    input.remove_prefix(size);
  }
}

size_t RequestOutline::Take(std::string_view input, RequestWords& out) {
  const size_t size = marks_[next_];
  const size_t end = next_ + 2 + 2 * size_t{marks_[next_ + 1]};
  for (next_ += 2; next_ < end; next_ += 2) {
    out.words.emplace_back(input.data() + marks_[next_], marks_[next_ + 1]);
  }
  if (next_ == marks_.size()) Clear();
  return size;
}

void RequestOutline::Clear() {
  // Nothing else frees those of an idle connection.
  constexpr size_t kMostKept = 64;
  if (marks_.capacity() > kMostKept) marks_ = BufferVector<uint32_t>();
  marks_.clear();
  next_ = 0;
}

}  // namespace keybell
