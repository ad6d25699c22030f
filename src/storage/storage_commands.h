#pragma once

#include "engine/engine.h"

namespace keybell {

class Storage;

class StorageCommands {
 public:
  StorageCommands(Engine& engine, Storage& storage);

 private:
  Status Save(Call& call);
  Status SaveInBackground(Call& call);
  Status LastSave(Call& call);
  Status RewriteLog(Call& call);

  Storage& storage_;
};

}  // namespace keybell
