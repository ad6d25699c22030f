#include "base/byte_reader.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/checksum.h"

namespace keybell {

uint64_t ByteReader::Checksum() const {
  return Crc64(window_.substr(0, window_.size() - ahead_.size()), checksum_before_window_);
}

void ByteReader::SkipUpTo(uint64_t size) {
  for (size_t step = 1; size > 0 && step > 0; size -= step) {
    step = std::min<uint64_t>(size, Peek(1).size());
    Skip(step);
  }
}

void ByteReader::Refill(size_t size) {
  constexpr size_t kReadSize = 128 * kKiB;
  if (!file_ || !failure_.ok() || ahead_.size() == remaining()) return;
  const size_t kept = ahead_.size();
  const size_t wanted = std::min<uint64_t>(std::max(size, kept + kReadSize), remaining());
  if (on_read_) failure_ = on_read_(wanted - kept);
  if (!failure_.ok()) return;

  checksum_before_window_ = Checksum();
  window_offset_ = offset();
  std::unique_ptr<char[]> outgrown;
  if (wanted > capacity_) {
    capacity_ = wanted + kReadSize;
    outgrown = std::exchange(buffer_, std::make_unique_for_overwrite<char[]>(capacity_));
  }
  if (kept > 0) std::memmove(buffer_.get(), ahead_.data(), kept);
  failure_ = file_->Read(window_offset_ + kept, {buffer_.get() + kept, wanted - kept});
  window_ = ahead_ = {buffer_.get(), failure_.ok() ? wanted : kept};
}

}  // namespace keybell
