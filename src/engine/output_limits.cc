#include "engine/output_limits.h"

#include "base/numbers.h"
#include "base/text.h"

namespace keybell {
namespace {

OutputLimit* LimitNamed(OutputLimits& limits, std::string_view name) {
  const std::string lower = ToLower(name);
  if (lower == "normal") return &limits.normal;
  if (lower == "replica" || lower == "slave") return &limits.replica;
  return lower == "pubsub" ? &limits.pubsub : nullptr;
}

Result<OutputLimits> Amend(OutputLimits limits, std::string_view text) {
  const auto words = SplitWords(text);
  if (!words || words->size() % 4 != 0) {
    return Error("Wrong number of arguments in buffer limit configuration.");
  }
  for (auto word = words->begin(); word != words->end(); word += 4) {
    OutputLimit* limit = LimitNamed(limits, word[0]);
    if (limit == nullptr)
      return Error("Invalid client class specified in buffer limit configuration.");
    const auto hard = ParseBytes(word[1]);
    const auto soft = ParseBytes(word[2]);
    const auto seconds = ParseUnsigned(word[3]);
    if (!hard.ok() || !soft.ok() || !seconds || *seconds > INT32_MAX) {
      return Error("Error in hard, soft or soft_seconds setting in buffer limit configuration.");
    }
    *limit = {*hard, *soft, static_cast<int64_t>(*seconds)};
  }
  return limits;
}

std::string Describe(const OutputLimit& limit) {
  return fmt::format("{} {} {}", limit.hard, limit.soft, limit.soft_seconds);
}

}  // namespace

SettingValue OutputLimitsValue(OutputLimits& limits) {
  return {[&limits] {
            return fmt::format("normal {} slave {} pubsub {}", Describe(limits.normal),
                               Describe(limits.replica), Describe(limits.pubsub));
          },
          [&limits](std::string_view text) -> Status {
            KB_TRY(limits, Amend(limits, text));
            return Ok();
          }};
}

}  // namespace keybell
