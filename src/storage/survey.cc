#include "storage/survey.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/checksum.h"
#include "base/numbers.h"
#include "rdb/reader.h"
#include "storage/other_names.h"

namespace keybell {
namespace {

constexpr uint64_t kLargestManifest = 16 * kMiB;

Result<Manifest> ReadManifest(FileSystem& files, const std::string& path, uint64_t size) {
  if (size > kLargestManifest) return Error("{} is too large for a manifest", path);
  KB_TRY(const auto file, files.Open(path, FileSystem::Mode::kRead));
  std::string text(size, '\0');
  KB_TRY(file->Read(0, text));
  Result<Manifest> manifest = Manifest::Parse(text);
  if (!manifest.ok()) {
    return Error("{} is damaged: {}. No file was changed. Restore it from a backup", path,
                 manifest.message());
  }
  return manifest;
}

// Nothing if the file is not a snapshot that can be read.
Result<std::optional<RdbHeader>> HeaderOf(FileSystem& files, const std::string& path,
                                          uint64_t size) {
  KB_TRY(auto file, files.Open(path, FileSystem::Mode::kRead));
  ByteReader in(std::move(file), size);
  Result<RdbHeader> header = ReadRdbHeader(in);
  if (!in.failure().ok()) return Error(in.failure().message());
  if (!header.ok()) return std::nullopt;
  return *std::move(header);
}

// A dump's own checksum is read only if it is loaded, which damage to this text would prevent.
std::string Sealed(std::string_view text) {
  return text.empty() ? "" : fmt::format("{}{:x}", text, Crc64(text));
}

// A damaged dump might be one of ours that can no longer say that it is the newer.
Status CheckIsIntact(FileSystem& files, const std::string& path, uint64_t size) {
  KB_TRY(auto file, files.Open(path, FileSystem::Mode::kRead));
  ByteReader in(std::move(file), size);
  const Result<RdbHeader> header = ReadRdbHeader(in);
  if (header.ok() && header->version < kFirstVersionWithChecksum) return Ok();
  if (header.ok() && in.remaining() > sizeof(uint64_t)) {
    in.SkipUpTo(in.remaining() - sizeof(uint64_t));
    const std::string_view end = in.Peek(sizeof(uint64_t));
    const uint64_t stated = in.failure().ok() ? Load<uint64_t>(end.data()) : 1;
    if (stated == 0 || stated == in.Checksum()) return Ok();
  }
  if (!in.failure().ok()) return Error(in.failure().message());
  return Error(
      "cannot tell whether the log is newer than {}, offset {}: {}. No file was changed. Restore "
      "it from a "
      "backup, or move it away to load the log",
      path, in.offset(),
      header.ok() ? "the checksum does not match the contents" : header.message());
}

Status CheckNoPartsAreOrphaned(FileSystem& files, const FileNames& names) {
  KB_TRY(const auto folder, files.Stat(names.log_folder));
  if (!folder) return Ok();
  KB_TRY(const auto listed, files.List(names.log_folder));
  for (const std::string& name : listed) {
    if (!Manifest::IsPartName(name, names.log)) continue;
    return Error("{} is missing, although {} is there; restore it, or move {} away",
                 names.manifest(), names.InLogFolder(name), names.log_folder);
  }
  return Ok();
}

Result<bool> HasOurBase(FileSystem& files, const StoredLog& log) {
  KB_TRY(const auto base, HeaderOf(files, log.parts.front().path, log.parts.front().info.size));
  return base && base->aux.contains(kAuxLogPosition);
}

std::string NameIn(const StoredLog::Part& part) {
  return part.path.substr(part.path.rfind('/') + 1);
}

// After a dump that was the only copy of some data, we go on only with a new base. Redis, with its
// log on, ignores the dump.
Result<bool> WentOnWithoutDump(FileSystem& files, const StoredLog& log,
                               std::string_view superseded) {
  if (superseded.empty()) return false;
  if (superseded.starts_with(NameIn(log.parts.front()) + ' ')) return true;
  KB_TRY(const bool ours, HasOurBase(files, log));
  return !ours;
}

// The dump's own time is when it began, to the second.
Result<bool> DumpIsNewerByClock(FileSystem& files, const FileNames& names, const Survey& survey) {
  KB_TRY(const auto found, HeaderOf(files, names.dump, survey.dump->size));
  const RdbHeader header = found.value_or(RdbHeader{});
  int64_t logged = 0;
  for (const auto& part : survey.log.parts) logged = std::max(logged, part.info.modified_micros);
  const bool written_later = survey.dump->modified_micros > logged;
  const auto ctime = header.aux.find("ctime");
  const auto began = ctime == header.aux.end() ? std::nullopt : ParseInteger(ctime->second);
  if (!began) return written_later;
  if (*began != logged / kMicrosPerSecond) return *began > logged / kMicrosPerSecond;
  // Within one second, Redis may have logged a write while it was saving; we cannot have.
  return written_later ? HasOurBase(files, survey.log) : false;
}

}  // namespace

Result<StoredLog> StoredLog::Find(FileSystem& files, const FileNames& names) {
  StoredLog log;
  KB_TRY(const auto manifest, files.Stat(names.manifest()));
  if (manifest) {
    KB_TRY(log.manifest, ReadManifest(files, names.manifest(), manifest->size));
  } else {
    KB_TRY(CheckNoPartsAreOrphaned(files, names));
  }
  for (const std::string& name : log.manifest.names()) {
    const std::string path = names.InLogFolder(name);
    KB_TRY(const auto info, files.Stat(path));
    if (!info) return Error("{} is missing, although {} lists it", path, names.manifest());
    log.parts.push_back({path, *info});
  }
  if (!log.parts.empty()) return log;
  KB_TRY(const auto single, files.Stat(names.log));
  log.single_file = single.has_value();
  if (single) log.parts.push_back({names.log, *single});
  return log;
}

std::string StoredLog::Fingerprint() const {
  std::string text = parts.empty() ? ";" : "";
  for (const Part& part : parts) text += fmt::format("{} {};", NameIn(part), part.info.size);
  return Sealed(text);
}

Result<std::optional<std::string>> FingerprintIn(FileSystem& files, const std::string& dump,
                                                 uint64_t size) {
  KB_TRY(const auto header, HeaderOf(files, dump, size));
  if (!header || !header->aux.contains(kAuxSupersedes)) return std::nullopt;
  const std::string& fingerprint = header->aux.find(kAuxSupersedes)->second;
  if (Sealed(fingerprint.substr(0, fingerprint.rfind(';') + 1)) != fingerprint) return std::nullopt;
  return fingerprint;
}

uint64_t StoredLog::size() const {
  uint64_t total = 0;
  for (const Part& part : parts) total += part.info.size;
  return total;
}

Result<Survey> Survey::Take(FileSystem& files, const FileNames& names) {
  Survey survey;
  KB_TRY(survey.dump, files.Stat(names.dump));
  KB_TRY(survey.log, StoredLog::Find(files, names));
  bool dump_is_newer = survey.dump.has_value();
  if (survey.dump && !survey.log.parts.empty()) {
    KB_TRY(const auto superseded, FingerprintIn(files, names.dump, survey.dump->size));
    if (superseded) {
      dump_is_newer = *superseded == survey.log.Fingerprint();
      if (!dump_is_newer) {
        KB_TRY(survey.log_ignored_dump, WentOnWithoutDump(files, survey.log, *superseded));
      }
    } else {
      survey.judged_by_clock = true;
      KB_TRY(dump_is_newer, DumpIsNewerByClock(files, names, survey));
      if (!dump_is_newer) KB_TRY(CheckIsIntact(files, names.dump, survey.dump->size));
    }
  }
  if (!survey.log.parts.empty()) survey.newest = Source::kLog;
  if (dump_is_newer) survey.newest = Source::kDump;
  KB_TRY(CheckNothingIsOverlooked(files, names, survey));
  return survey;
}

}  // namespace keybell
