#include "cluster/membership/identity.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"
#include "cluster/fields.h"
#include "replication/history.h"
#include "storage/file_steps.h"

namespace keybell::cluster {

Result<Identity> Identity::Open(FileSystem& files, const Options& options) {
  KB_TRY(const auto info, files.Stat(kFile));
  if (!info) {
    Identity identity{NewReplicationId()};
    KB_TRY(identity.Store(files));
    return identity;
  }
  std::string text(std::min<uint64_t>(info->size, kMiB), '\0');
  KB_TRY(const auto file, files.Open(kFile, FileSystem::Mode::kRead));
  KB_TRY(file->Read(0, text));
  const Result<Fields> fields = Fields::Parse(text);
  if (!fields.ok() || !IsReplicationId(fields->Text("node"))) {
    return Error("{} is damaged: it names no node", kFile);
  }
  Identity identity{fields->Text("node"), fields->Text("cluster"), fields->Text("shard"),
                    fields->Number("slots-revision")};
  const Result<Shard> leadership = Shard::Parse(options.shard, fields->Text("leadership"));
  if (!leadership.ok()) return Error("{} is damaged: {}", kFile, leadership.message());
  identity.leadership = *leadership;
  if (!identity.shard.empty() && identity.shard != options.shard) {
    return Error(
        "this folder holds data of the shard {}, as {} says; to join {}, start with an empty one",
        Quote(identity.shard), kFile, Quote(options.shard));
  }
  return identity;
}

// Its writes would later pass for the shard's, or be lost to a full sync.
Status Identity::CheckAbsent(FileSystem& files) {
  KB_TRY(const auto info, files.Stat(kFile));
  if (!info) return Ok();
  return Error(
      "this folder is a cluster node's; set cluster-enabled yes, or remove {} to leave the cluster "
      "for good",
      kFile);
}

Status Identity::Store(FileSystem& files) const {
  Fields fields;
  fields.Set("node", node).Set("cluster", cluster_id).Set("shard", shard);
  fields.Set("slots-revision", slots_revision).Set("leadership", leadership.Format());
  return ReplaceFile(files, kFile, fields.Format() + '\n');
}

}  // namespace keybell::cluster
