#include "engine/statistics/statistics.h"

#include <utility>

namespace keybell {

void Statistics::CountRefusal(const Client& client, const Command* command,
                              std::string_view error) {
  if (command != nullptr) commands.CountRejected(*command);
  CountError(client, error);
}

void Statistics::CountFailure(const Call& call, std::string_view error) {
  commands.CountFailed(call.command);
  if (call.command.group == Group::kScripting) {
    const std::string of_its_call = std::exchange(last_error_in_script_, {});
    if (!of_its_call.empty() && error.starts_with(of_its_call)) return;
  }
  CountError(call.client, error);
}

void Statistics::CountError(const Client& client, std::string_view error) {
  constexpr size_t kEnoughToKnowItBy = 100;
  if (client.caller != nullptr) last_error_in_script_ = error.substr(0, kEnoughToKnowItBy);
  errors.Count(error);
}

}  // namespace keybell
