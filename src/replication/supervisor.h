#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace keybell {

// The option of REPLCONF that carries an introduction.
inline constexpr std::string_view kIntroductionOption = "keybell-member";

// Decides who follows whom, in place of REPLICAOF and FAILOVER, and whose reports WAIT may trust.
class Supervisor {
 public:
  // What this server, as a replica, says to its primary.
  virtual std::string Introduction() const = 0;
  // The name of the replica that says so. An error if it takes this server for another.
  virtual Result<std::string> Welcome(std::string_view introduction) const = 0;
  // Called in each turn, before waits are answered, to raise Replica::vouched.
  virtual void Vouch(bool anyone_waits) = 0;

 protected:
  ~Supervisor() = default;
};

}  // namespace keybell
