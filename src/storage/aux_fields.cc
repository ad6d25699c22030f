#include "storage/aux_fields.h"

#include "base/random.h"
#include "base/text.h"
#include "engine/annex.h"
#include "feeds/notes.h"

namespace keybell {

std::string NewId() { return fmt::format("{:016x}", EntropySeed()); }

std::string_view AuxField(const RdbHeader& header, std::string_view name) {
  const auto found = header.aux.find(name);
  return found == header.aux.end() ? std::string_view() : found->second;
}

Status CheckIsUnderstood(const std::string& path, const RdbHeader& header) {
  for (const auto& [name, value] : header.aux) {
    if (!name.starts_with(kRequires) || name == kFeedsMark || name == kPartitionsMark) continue;
    return Error("cannot load {}: it needs a later version of Keybell, for {}. No file was changed",
                 path, QuoteStart(value));
  }
  return Ok();
}

Result<RdbHeader> HeaderOf(FileSystem& files, const std::string& path, uint64_t size) {
  KB_TRY(auto file, files.Open(path, FileSystem::Mode::kRead));
  ByteReader in(std::move(file), size);
  Result<RdbHeader> header = ReadRdbHeader(in);
  if (!in.failure().ok()) return Error(in.failure().message());
  if (!header.ok()) return RdbHeader{};
  KB_TRY(CheckIsUnderstood(path, *header));
  return header;
}

}  // namespace keybell
