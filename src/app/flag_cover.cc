#include "app/flag_cover.h"

#include <algorithm>

namespace keybell {

FlagCover::FlagCover(const CommandLine& line) {
  for (const auto& [flag, text] : line.value_texts) {
    char* const place = const_cast<char*>(text.data());
    covered_.push_back({line.flags[flag].name, std::string(text), place});
    std::fill_n(place, text.size(), '\0');
  }
}

void FlagCover::Lift(const Settings& settings) const {
  for (const auto& [flag, text, place] : covered_) {
    const Settings::Row* setting = settings.Find(flag);
    if (setting != nullptr ? !setting->Has(kSecret) : flag == "include") {
      std::ranges::copy(text, place);
    }
  }
}

}  // namespace keybell
