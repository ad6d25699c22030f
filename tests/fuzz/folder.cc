// A server that starts on any manifest, base and log refuses them, or has sound values that a
// restart finds too. The input is those three files, with <file> between them.

#include <string>

#include "engine/engine.h"
#include "support/bounded_server.h"
#include "support/target.h"

namespace keybell {
namespace {

struct FolderTarget final : FuzzTarget {
  void Check(std::string_view input) override {
    BoundedServer server;
    for (const char* name : {"manifest", "1.base.rdb", "1.incr.aof"}) {
      server.disk().Put(std::string("appendonlydir/appendonly.aof.") + name,
                        std::string(TakeUntil(input, "<file>")));
    }
    if (!server.stored().Start().empty()) return;
    server.Settle();
    server.CheckValues();
    server.Run({"FEED.INFO", "f"});
    server.Run({"SET", "a", "1", "PX", "1"});
    server.Advance(1000);
    server.CheckRestart();
  }
};

const bool kAdded = AddTarget<FolderTarget>("folder", 25);

}  // namespace
}  // namespace keybell
