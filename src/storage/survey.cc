#include "storage/survey.h"

#include <algorithm>

#include "base/numbers.h"
#include "rdb/reader.h"

namespace keybell {
namespace {

constexpr uint64_t kLargestManifest = 16 * kMiB;

Result<Manifest> ReadManifest(FileSystem& files, const std::string& path, uint64_t size) {
  if (size > kLargestManifest) return Error("{} is too large for a manifest", path);
  KB_TRY(const auto file, files.Open(path, FileSystem::Mode::kRead));
  std::string text(size, '\0');
  KB_TRY(file->Read(0, text));
  Result<Manifest> manifest = Manifest::Parse(text);
  if (!manifest.ok()) return Error("{} is damaged: {}", path, manifest.message());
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

// Starting empty beside data under other names would look like data loss, and could become it.
Status CheckNothingIsOverlooked(FileSystem& files, const FileNames& names) {
  const auto overlooked = [](const std::string& path, std::string_view settings) {
    return Error(
        "the data folder has {}, but no data under the configured names; set {} to load it, "
        "or move it away to start empty",
        path, settings);
  };
  KB_TRY(const auto listed, files.List("."));
  for (const std::string& name : listed) {
    if (name.starts_with("temp-")) continue;
    if (name.ends_with(".rdb")) return overlooked(name, "dbfilename");
    if (name.ends_with(".aof")) return overlooked(name, "appendfilename");
    // Folders that cannot be listed, such as lost+found, are not ours.
    const auto inside = files.List(name);
    if (!inside.ok() || name.find(".kept") != std::string::npos) continue;
    for (const std::string& inner : *inside) {
      const std::string path = fmt::format("{}/{}", name, inner);
      if (path == names.manifest() || !inner.ends_with(".manifest")) continue;
      const std::string stem = inner.substr(0, inner.rfind('.'));
      if (std::ranges::any_of(*inside,
                              [&](const auto& part) { return Manifest::IsPartName(part, stem); })) {
        return overlooked(path, "appenddirname and appendfilename");
      }
    }
  }
  return Ok();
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

// The dump's own time is when it began, to the second.
Result<bool> DumpIsNewerByClock(FileSystem& files, const Survey& survey, const RdbHeader& header) {
  int64_t logged = 0;
  for (const auto& part : survey.log.parts) logged = std::max(logged, part.info.modified_micros);
  const bool written_later = survey.dump->modified_micros > logged;
  const auto ctime = header.aux.find("ctime");
  const auto began = ctime == header.aux.end() ? std::nullopt : ParseInteger(ctime->second);
  if (!began) return written_later;
  if (*began != logged / kMicrosPerSecond) return *began > logged / kMicrosPerSecond;
  // Within one second, Redis may have logged a write while it was saving; we cannot have.
  const StoredLog::Part& first = survey.log.parts.front();
  KB_TRY(const auto base, HeaderOf(files, first.path, first.info.size));
  return written_later && base && base->aux.contains(kAuxLogPosition);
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
  std::string text;
  for (const Part& part : parts) {
    text += fmt::format("{} {};", part.path.substr(part.path.rfind('/') + 1), part.info.size);
  }
  return text;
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
  if (survey.log.parts.empty()) {
    if (!survey.dump) KB_TRY(CheckNothingIsOverlooked(files, names));
    survey.newest = survey.dump ? Source::kDump : Source::kNothing;
    return survey;
  }
  survey.newest = Source::kLog;
  if (!survey.dump) return survey;

  KB_TRY(const auto header, HeaderOf(files, names.dump, survey.dump->size));
  bool dump_is_newer = false;
  if (header && header->aux.contains(kAuxSupersedes)) {
    dump_is_newer = header->aux.find(kAuxSupersedes)->second == survey.log.Fingerprint();
  } else {
    survey.judged_by_clock = true;
    KB_TRY(dump_is_newer, DumpIsNewerByClock(files, survey, header.value_or(RdbHeader{})));
  }
  if (dump_is_newer) survey.newest = Source::kDump;
  return survey;
}

}  // namespace keybell
