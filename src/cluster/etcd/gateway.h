#pragma once

#include <memory>
#include <string>

#include "cluster/etcd/etcd.h"

namespace keybell {

class Engine;
class Server;

namespace cluster {

// An Etcd that is reached through its JSON gateway, at any of its URLs.
class Gateway : public Etcd {
 public:
  // Adds the settings.
  static std::unique_ptr<Gateway> Make(Engine& engine, Server& server);
  virtual ~Gateway() = default;

  // Checks the settings, and adds the job that keeps the records under `prefix` current.
  virtual Status Start(std::string prefix) = 0;
  // What that job does, for after the engine has stopped. Call it between turns of the loop.
  virtual void Advance() = 0;
};

}  // namespace cluster
}  // namespace keybell
