#pragma once

#include <cstdint>
#include <string>

#include "base/files.h"
#include "base/result.h"
#include "cluster/membership/options.h"
#include "cluster/topology.h"

namespace keybell::cluster {

// Whose data a folder holds. It is a file there.
struct Identity {
  static constexpr char kFile[] = "keybell-node.txt";

  // Makes and stores a new one, if the folder has none. An error if it is another shard's.
  static Result<Identity> Open(FileSystem& files, const Options& options);
  // For a single server: an error if the folder is a node's.
  static Status CheckAbsent(FileSystem& files);
  Status Store(FileSystem& files) const;

  std::string node;
  // These are empty until it has joined.
  std::string cluster_id;
  std::string shard;
  // Of the slot map in which its shard's slots last changed.
  int64_t slots_revision = 0;
  // Its shard's record, as it last saw it in etcd.
  Shard leadership;
};

}  // namespace keybell::cluster
