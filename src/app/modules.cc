#include "app/modules.h"

#include <memory>
#include <string>
#include <vector>

#include "base/log.h"
#include "base/text.h"

namespace keybell {
namespace {

bool IsBloom(std::string_view line) {
  const std::string_view path = line.substr(0, line.find(".so"));
  return ToLower(path.substr(path.rfind('/') + 1)).find("bloom") != std::string::npos;
}

}  // namespace

Setting LoadModuleSetting() {
  const auto skipped = std::make_shared<std::vector<std::string>>();
  const auto set = [skipped](std::string_view line) {
    if (line.empty()) return Error("the value is missing");
    // A module's arguments can hold a password.
    if (!IsBloom(line)) skipped->emplace_back(line.substr(0, line.find(' ')));
    return Ok();
  };
  const auto warn = [skipped] {
    for (const std::string& path : *skipped) {
      Log(LogLevel::kWarning, "Skipping the module {}: Keybell loads no modules", path);
    }
    return Ok();
  };
  return {"loadmodule",
          {[] { return std::string(); }, set},
          "Loads nothing. Bloom filters are built in; any other module is skipped with a warning.",
          kFileOnly | kManyWords | kSecret,
          warn};
}

}  // namespace keybell
