#include "events/topics.h"

namespace keybell {

Topic* Topics::Join(Client& client, std::string_view name) {
  auto& [stored_name, topic] = *by_name_.try_emplace(std::string(name)).first;
  if (!places_[&client].try_emplace(&topic, topic.subscribers.size()).second) return nullptr;
  topic.name = stored_name;
  topic.subscribers.push_back(&client);
  return &topic;
}

bool Topics::Leave(const Client& client, Topic& topic) {
  const auto places = places_.find(&client);
  if (places == places_.end()) return false;
  const auto place = places->second.find(&topic);
  if (place == places->second.end()) return false;

  Client* last = topic.subscribers.back();
  topic.subscribers[place->second] = last;
  if (last != &client) places_[last][&topic] = place->second;
  topic.subscribers.pop_back();

  places->second.erase(place);
  if (places->second.empty()) places_.erase(places);
  if (topic.subscribers.empty()) by_name_.erase(by_name_.find(topic.name));
  return true;
}

const Topic* Topics::AnyOf(const Client& client) const {
  const auto places = places_.find(&client);
  return places == places_.end() ? nullptr : places->second.begin()->first;
}

std::vector<std::string> Topics::NamesOf(const Client& client) const {
  std::vector<std::string> names;
  if (const auto places = places_.find(&client); places != places_.end()) {
    for (const auto& [topic, place] : places->second) names.emplace_back(topic->name);
  }
  return names;
}

}  // namespace keybell
