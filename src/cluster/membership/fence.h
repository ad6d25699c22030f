#pragma once

#include "engine/engine.h"

namespace keybell::cluster {

// Keeps a primary that is unsure of its lease from changing anything, or promising anything.
class Fence final : private Gate {
 public:
  explicit Fence(Engine& engine) : Gate(Stage::kRouting), engine_(engine) {}

  // Only between commands.
  void Set(bool up);
  // Closes the connections whose new or held replies may confirm changes that a successor lacks.
  void WithholdReplies();

 private:
  Status Admit(const Client& client, const Command& command, Args args) override;

  Engine& engine_;
  bool up_ = false;
};

}  // namespace keybell::cluster
