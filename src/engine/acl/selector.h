#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "engine/acl/command_rules.h"
#include "engine/acl/name_rules.h"

namespace keybell {

// Why something may not be done, if it may not.
struct Denial {
  enum class Reason : uint8_t { kNone, kCommand, kKey, kChannel, kPassword, kCertificate };

  explicit operator bool() const { return reason != Reason::kNone; }

  Reason reason = Reason::kNone;
  // The command's name, or the argument that is the key or the channel.
  const std::string_view* object = nullptr;
  bool is_pattern = false;
};

// One set of permissions. A command, its keys and its channels must all be allowed by the same.
struct Selector {
  Status Apply(std::string_view rule, const CommandTable& table);
  std::string Describe() const;

  bool allows_all() const {
    return commands.allow_all() && keys.allow_all() && channels.allow_all();
  }
  Denial Check(const Command& command, Args args) const;

  CommandRules commands;
  NameRules keys;
  NameRules channels;
};

}  // namespace keybell
