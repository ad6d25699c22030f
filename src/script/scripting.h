#pragma once

#include <memory>

#include "engine/engine.h"

namespace keybell {

// Lua scripts and functions.
class Scripting {
 public:
  explicit Scripting(Engine& engine);
  ~Scripting();

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace keybell
