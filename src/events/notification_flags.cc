#include "events/notification_flags.h"

namespace keybell {
namespace {

// In the order in which they are shown. "A" stands for those before "n".
constexpr std::string_view kLetters = "g$lshzxetdanocKEmSTIV";

constexpr uint32_t kBitsOfA = (uint32_t{1} << kLetters.find('n')) - 1;

uint32_t BitsOf(char letter) {
  if (letter == 'A') return kBitsOfA;
  const size_t place = kLetters.find(letter);
  return place == std::string_view::npos ? 0 : uint32_t{1} << place;
}

}  // namespace

Result<NotificationFlags> NotificationFlags::Parse(std::string_view letters) {
  NotificationFlags flags;
  for (const char letter : letters) {
    if (BitsOf(letter) == 0) {
      return Error("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.");
    }
    flags.Add(letter);
  }
  return flags;
}

std::string NotificationFlags::ToString() const {
  const bool all = (bits_ & kBitsOfA) == kBitsOfA;
  std::string text = all ? "A" : "";
  for (const char letter : kLetters.substr(all ? kLetters.find('n') : 0)) {
    if (Has(letter)) text += letter;
  }
  return text;
}

void NotificationFlags::Add(char letter) { bits_ |= BitsOf(letter); }

bool NotificationFlags::Has(char letter) const { return (bits_ & BitsOf(letter)) != 0; }

}  // namespace keybell
