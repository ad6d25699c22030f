#include "http/record_json.h"

#include <array>

#include "base/bytes.h"

namespace keybell::http {
namespace {

// The kinds of string.
struct Form {
  bool NeedsBase64(std::string_view bytes) const {
    return !IsUtf8(bytes) || (is_name && bytes.starts_with("base64:"));
  }
  void Open(Buffer& out, bool base64) const {
    base64 ? out.Append(base64_opening) : out.Append("\"");
  }
  void Close(Buffer& out, bool base64) const {
    base64 ? out.Append(base64_closing) : out.Append("\"");
  }

  bool is_name;
  std::string_view base64_opening;
  std::string_view base64_closing;
};
constexpr Form kName{true, "\"base64:", "\""};
constexpr Form kValue{false, "{\"base64\":\"", "\"}"};

void AppendInside(Buffer& out, std::string_view bytes, bool base64) {
  base64 ? AppendBase64(out, bytes) : AppendEscaped(out, bytes);
}

void AppendWhole(Buffer& out, std::string_view bytes, const Form& form) {
  const bool base64 = form.NeedsBase64(bytes);
  form.Open(out, base64);
  AppendInside(out, bytes, base64);
  form.Close(out, base64);
}

// Whether each byte is ASCII that needs no escape, and so is the same in JSON.
bool IsPlain(std::string_view bytes) {
  static constexpr auto kSpecial = [] {
    std::array<bool, 256> special{};
    for (int c = 0; c < 256; ++c) special[c] = c < ' ' || c >= 0x80 || c == '"' || c == '\\';
    return special;
  }();
  bool any = false;
  for (const uint8_t byte : bytes) any |= kSpecial[byte];
  return !any;
}

// Most records are short and plain, and are written in one pass.
bool TryAppendPlain(Buffer& out, const StreamRecord& record) {
  constexpr size_t kRoom = kKiB;
  constexpr size_t kPunctuation = 7;
  char* const start = out.Reserve(kRoom);
  char* to = start;
  bool plain = true;
  record.ForEachField([&](std::string_view name, std::string_view value) {
    plain = plain && (to - start) + name.size() + value.size() + kPunctuation <= kRoom &&
            IsPlain(name) && IsPlain(value) && !name.starts_with("base64:");
    if (!plain) return;
    to = CopyTo(CopyTo(CopyTo(CopyTo(CopyTo(to, ",\""), name), "\":\""), value), "\"");
  });
  if (!plain || to == start) return false;
  *start = '{';
  out.Commit(CopyTo(to, "}") - start);
  return true;
}

}  // namespace

void AppendJsonName(Buffer& out, std::string_view bytes) { AppendWhole(out, bytes, kName); }
void AppendJsonValue(Buffer& out, std::string_view bytes) { AppendWhole(out, bytes, kValue); }

bool RecordJson::Write(const StreamRecord& record, Buffer& out, size_t enough) {
  if (string_ == 0 && offset_ == 0 && TryAppendPlain(out, record)) return true;
  size_t index = 0;
  const auto visit = [&](std::string_view bytes) {
    if (index++ == string_ && WriteString(bytes, out, enough)) ++string_;
  };
  record.ForEachField([&](std::string_view name, std::string_view value) {
    visit(name);
    visit(value);
  });
  if (string_ < index) return false;
  out.Append("}");
  string_ = 0;
  return true;
}

bool RecordJson::WriteString(std::string_view bytes, Buffer& out, size_t enough) {
  constexpr size_t kPiece = 3 * kKiB;  // whole groups of base64
  if (out.size() >= enough) return false;
  const Form& form = string_ % 2 == 0 ? kName : kValue;
  if (offset_ == 0) {
    const char before = string_ == 0 ? '{' : form.is_name ? ',' : ':';
    out.Append({&before, 1});
    as_base64_ = form.NeedsBase64(bytes);
    form.Open(out, as_base64_);
  }
  while (offset_ < bytes.size()) {
    AppendInside(out, bytes.substr(offset_, kPiece), as_base64_);
    offset_ += kPiece;
    if (offset_ < bytes.size() && out.size() >= enough) return false;
  }
  form.Close(out, as_base64_);
  offset_ = 0;
  return true;
}

}  // namespace keybell::http
