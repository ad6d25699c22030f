#pragma once

#include "resp/request_parser.h"

namespace keybell {

struct Client;
struct Command;

struct Request {
  Client* client;
  Args args;
  // Set by the engine.
  const Command* command = nullptr;
  bool ran = false;
};

}  // namespace keybell
