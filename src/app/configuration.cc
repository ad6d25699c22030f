#include "app/configuration.h"

#include <filesystem>

#include "app/access_config.h"
#include "app/config_text.h"
#include "app/files.h"
#include "base/log.h"
#include "engine/engine.h"

namespace keybell {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxIncludeDepth = 16;
constexpr int kMaxIncludedFiles = 1000;

// Gathers directives and follows includes. As in Redis, a relative path starts from the `dir` given
// so far.
class Gatherer {
 public:
  explicit Gatherer(const std::string& first_directory)
      : first_directory_(first_directory), directory_(first_directory) {}

  Status AddText(std::string_view text, const std::string& file, int depth = 0) {
    KB_TRY(const auto directives, ParseConfig(text, file));
    return Add(directives, depth);
  }

  Status Add(std::span<const Directive> directives, int depth = 0) {
    for (const Directive& directive : directives) {
      if (directive.name == "include") {
        KB_TRY(Include(directive, depth + 1));
        continue;
      }
      if (directive.name == "dir" && !directive.values.empty()) {
        directory_ = first_directory_ / directive.values[0];
      }
      gathered_.push_back(directive);
    }
    return Ok();
  }

  const std::vector<Directive>& gathered() const { return gathered_; }

 private:
  Status Include(const Directive& include, int depth) {
    if (include.values.size() != 1) return include.Refuse("takes one path");
    if (depth > kMaxIncludeDepth) {
      return include.Refuse(
          fmt::format("files nest over {} deep; does one include itself?", kMaxIncludeDepth));
    }
    const auto paths = MatchFiles(directory_, include.values[0]);
    if (!paths.ok()) return include.Refuse(paths.message());
    for (const std::string& path : *paths) {
      if (++included_files_ > kMaxIncludedFiles) {
        return include.Refuse(fmt::format("more than {} files are included", kMaxIncludedFiles));
      }
      const auto text = ReadFile(path);
      if (!text.ok()) return include.Refuse(fmt::format("{}: {}", path, text.message()));
      KB_TRY(AddText(*text, path, depth));
    }
    return Ok();
  }

  fs::path first_directory_;
  fs::path directory_;
  int included_files_ = 0;
  std::vector<Directive> gathered_;
};

}  // namespace

Result<Configuration> Configuration::Read(const CommandLine& line) {
  Configuration configuration;
  std::error_code error;
  const fs::path directory = fs::current_path(error);
  if (error) return Error("the working directory: {}", error.message());
  configuration.first_directory_ = directory;

  Gatherer gatherer(directory);
  if (!line.file.empty()) {
    const auto text = ReadFile(line.file);
    if (!text.ok()) return Error("{}: {}", line.file, text.message());
    KB_TRY(gatherer.AddText(*text, line.file));
    configuration.file_ = directory / line.file.substr(line.file.starts_with("./") ? 2 : 0);
  }
  if (line.reads_standard_input) {
    const auto text = ReadStandardInput();
    if (!text.ok()) return Error("standard input: {}", text.message());
    KB_TRY(gatherer.AddText(*text, "standard input"));
  }
  const size_t before_flags = gatherer.gathered().size();
  KB_TRY(gatherer.Add(line.flags));
  configuration.directives_ = gatherer.gathered();
  for (const Directive& directive : std::span(gatherer.gathered()).subspan(before_flags)) {
    if (!directive.file.empty()) configuration.included_by_flags_.push_back(directive);
  }
  return configuration;
}

void Configuration::AddTo(Engine& engine) {
  // clang-format off
  static constexpr CommandRow kRows[] = {
      {"config|rewrite", Method<&Configuration::Rewrite>, 2, kAdmin | kNoScript | kLoading | kStale,
       {}, {}, "Brings the config file up to date with the settings."},
  };
  // clang-format on
  engine.commands().Add(Group::kServer, kRows, this);
  engine.info().Add("Server", [this](InfoWriter& out) { out.Field("config_file", file_); });
}

// CONFIG REWRITE
Status Configuration::Rewrite(Call& call) {
  if (file_.empty()) return Error("ERR The server is running without a config file");
  if (const Status status = RewriteFile(call.engine); !status.ok()) {
    Log(LogLevel::kWarning, "CONFIG REWRITE failed: {}", status.message());
    return Error("ERR Rewriting config file: {}", status.message());
  }
  Log(LogLevel::kNotice, "CONFIG REWRITE brought {} up to date", file_);
  return call.reply.Ok();
}

Status Configuration::RewriteFile(Engine& engine) const {
  const Settings& settings = engine.settings();
  std::string text;
  std::error_code ignored;
  if (const fs::file_type type = fs::status(file_, ignored).type();
      type == fs::file_type::regular) {
    KB_TRY(text, ReadFile(file_));
  } else if (type != fs::file_type::not_found) {
    return Error("{} is not a regular file", file_);
  }
  Gatherer before(first_directory_);
  KB_TRY(before.Add(included_by_flags_));
  KB_TRY(before.AddText(text, file_));
  std::string rewritten = RewriteConfig(text, file_, before.gathered(), settings);

  // A new `dir` moves the relative includes after it, and the next start must not fail.
  Gatherer after(first_directory_);
  KB_TRY(after.Add(included_by_flags_));
  KB_TRY(after.AddText(rewritten, file_));
  if (RewriteConfig(rewritten, file_, after.gathered(), settings) != rewritten) {
    return Error("the new dir would include other files; give include an absolute path");
  }
  KB_TRY(rewritten, RewriteUsers(rewritten, file_, after.gathered(), engine));
  if (rewritten == text) return Ok();
  return ReplaceFile(file_, rewritten);
}

}  // namespace keybell
