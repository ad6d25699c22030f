#include "storage/survey.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/checksum.h"
#include "base/log.h"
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
  if (Manifest::IsOfLaterFormat(text))
    return Error("cannot load {}: it needs a later version of Keybell. No file was changed", path);
  Result<Manifest> manifest = Manifest::Parse(text);
  if (!manifest.ok()) {
    return Error("{} is damaged: {}. No file was changed. Restore it from a backup", path,
                 manifest.message());
  }
  return manifest;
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
      "it from a backup, or move it away to load the log",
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

std::string NameIn(const StoredLog::Part& part) {
  return part.path.substr(part.path.rfind('/') + 1);
}

Status Identify(FileSystem& files, StoredLog& log) {
  const StoredLog::Part& first = log.parts.front();
  KB_TRY(log.base, HeaderOf(files, first.path, first.info.size));
  log.id = AuxField(log.base, kAuxLogId);
  if (!log.id.empty()) return Ok();
  std::string traits = NameIn(first);
  if (log.manifest.base) traits += fmt::format(" {}", first.info.size);
  for (const auto& [name, value] : log.base.aux) traits += fmt::format(" {} {}", name, value);
  log.id = fmt::format("{:016x}", Crc64(traits));
  return Ok();
}

std::optional<std::string> FingerprintIn(const RdbHeader& header) {
  if (!header.aux.contains(kAuxSupersedes)) return std::nullopt;
  const std::string_view fingerprint = AuxField(header, kAuxSupersedes);
  if (Sealed(fingerprint.substr(0, fingerprint.rfind(';') + 1)) != fingerprint) return std::nullopt;
  return std::string(fingerprint);
}

// Whether the log still has the base of the one with this fingerprint, but has lost some of its
// end.
bool HasShrunk(const StoredLog& log, std::string_view fingerprint) {
  if (!fingerprint.starts_with(NameIn(log.parts.front()) + ' ')) return false;
  uint64_t size = 0;
  for (size_t end = 0; (end = fingerprint.find(';')) != std::string_view::npos;) {
    const std::string_view part = fingerprint.substr(0, end);
    size += ParseUnsigned(part.substr(part.rfind(' ') + 1)).value_or(0);
    fingerprint.remove_prefix(end + 1);
  }
  return log.size() < size;
}

// When a snapshot began, to the second.
std::optional<int64_t> TimeOf(const RdbHeader& header) {
  return ParseInteger(AuxField(header, "ctime"));
}

// A base is never modified, so one that seems written after a later dump is a copy.
bool TimesWereLost(const StoredLog& log, const RdbHeader& dump) {
  const auto base_began = TimeOf(log.base);
  const auto dump_began = TimeOf(dump);
  return log.manifest.base && base_began && dump_began && *base_began < *dump_began &&
         log.parts.front().info.modified_micros / kMicrosPerSecond > *dump_began;
}

bool DumpIsNewerByClock(const StoredLog& log, const RdbHeader& dump, const FileInfo& info) {
  int64_t logged = 0;
  for (const auto& part : log.parts) logged = std::max(logged, part.info.modified_micros);
  const bool written_later = info.modified_micros > logged;
  const auto began = TimeOf(dump);
  if (!began) return written_later;
  if (*began != logged / kMicrosPerSecond) return *began > logged / kMicrosPerSecond;
  // Within one second, Redis may have logged a write while it was saving, but not to a log of ours.
  return written_later && log.base.aux.contains(kAuxLogPosition) && !dump.aux.contains(kAuxDumpId);
}

// Nothing unless one of the two names the other.
std::optional<bool> DumpIsNewerByRecord(Survey& survey, const RdbHeader& dump,
                                        std::string_view superseded) {
  const StoredLog& log = survey.log;
  const bool same_log = AuxField(dump, kAuxLogId) == log.id;
  if (superseded == log.Fingerprint()) {
    survey.keep_other = !same_log;
    return true;
  }
  const std::string_view followed = AuxField(log.base, kAuxFollows);
  if (!followed.empty() && followed == AuxField(dump, kAuxDumpId)) return false;
  if (!same_log) return std::nullopt;
  if (const auto position = ParseUnsigned(AuxField(dump, kAuxLogPosition))) {
    survey.dump_position = *position;
    return false;
  }
  if (!HasShrunk(log, superseded)) return std::nullopt;
  survey.keep_other = true;
  return true;
}

Result<bool> DumpIsNewer(FileSystem& files, const FileNames& names, Survey& survey,
                         const FileInfo& info, bool log_wanted) {
  KB_TRY(const RdbHeader dump, HeaderOf(files, names.dump, info.size));
  const auto superseded = FingerprintIn(dump);
  if (superseded) {
    if (const auto newer = DumpIsNewerByRecord(survey, dump, *superseded)) return *newer;
  }
  survey.keep_other = true;
  survey.dump_is_ours_but_unrelated = superseded.has_value();
  const bool times_lost = TimesWereLost(survey.log, dump);
  survey.judged_by_clock = !times_lost;
  survey.keep_dump_at_once = times_lost || superseded;
  const bool newer = times_lost ? !log_wanted : DumpIsNewerByClock(survey.log, dump, info);
  if (!newer && !superseded) KB_TRY(CheckIsIntact(files, names.dump, info.size));
  if (times_lost) {
    Log(LogLevel::kWarning, "The files have lost their times, so appendonly chooses between them");
  }
  return newer;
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
  if (log.parts.empty()) {
    KB_TRY(const auto single, files.Stat(names.log));
    log.single_file = single.has_value();
    if (single) log.parts.push_back({names.log, *single});
  }
  if (!log.parts.empty()) KB_TRY(Identify(files, log));
  return log;
}

std::string StoredLog::Fingerprint() const {
  std::string text = parts.empty() ? ";" : "";
  for (const Part& part : parts) text += fmt::format("{} {};", NameIn(part), part.info.size);
  return Sealed(text);
}

Result<std::optional<std::string>> FingerprintIn(FileSystem& files, const std::string& dump,
                                                 uint64_t size) {
  KB_TRY(const RdbHeader header, HeaderOf(files, dump, size));
  return FingerprintIn(header);
}

uint64_t StoredLog::size() const {
  uint64_t total = 0;
  for (const Part& part : parts) total += part.info.size;
  return total;
}

Result<Survey> Survey::Take(FileSystem& files, const FileNames& names, bool log_wanted) {
  Survey survey;
  KB_TRY(survey.dump, files.Stat(names.dump));
  KB_TRY(survey.log, StoredLog::Find(files, names));
  bool dump_is_newer = survey.dump.has_value();
  if (survey.dump && !survey.log.parts.empty()) {
    KB_TRY(dump_is_newer, DumpIsNewer(files, names, survey, *survey.dump, log_wanted));
  }
  if (!survey.log.parts.empty()) survey.newest = Source::kLog;
  if (dump_is_newer) survey.newest = Source::kDump;
  KB_TRY(CheckNothingIsOverlooked(files, names, survey));
  return survey;
}

bool Survey::Reconsider(uint64_t position, bool blank) {
  // Redis, with its log on, ignores a dump and starts a blank log.
  if (position >= dump_position && !(blank && dump_is_ours_but_unrelated)) return false;
  newest = Source::kDump;
  keep_other = true;
  return true;
}

std::string Survey::AdviceOnDump(FileSystem& files, const FileNames& names) const {
  if (!dump || !CheckIsIntact(files, names.dump, dump->size).ok()) return "";
  return fmt::format(". {} is sound, and is loaded if the log is {}moved away", names.dump,
                     dump_position > 0 ? "cut to before it or " : "");
}

}  // namespace keybell
