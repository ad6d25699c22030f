#include "http/encodings.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <cstdint>
#include <utility>

namespace keybell::http {
namespace {

bool IsControl(char c) { return static_cast<uint8_t>(c) < ' '; }
bool IsAscii(char c) { return static_cast<uint8_t>(c) < 0x80; }

}  // namespace

bool IsUtf8(std::string_view bytes) {
  namespace utf = boost::locale::utf;
  uint8_t all = 0;
  for (const char c : bytes) all |= static_cast<uint8_t>(c);
  if (all < 0x80) return true;
  for (const auto* at = bytes.begin(); at != bytes.end();) {
    const utf::code_point point = utf::utf_traits<char>::decode(at, bytes.end());
    if (point == utf::illegal || point == utf::incomplete) return false;
  }
  return true;
}

std::optional<std::string> PercentDecode(std::string_view text) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = text[i];
    if (byte == '%') {
      const std::string_view digits = text.substr(i + 1, 2);
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2) {
        return std::nullopt;
      }
      i += 2;
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::string Printable(std::string_view name) {
  const bool is_text = IsUtf8(name);
  std::string text;
  for (const char c : name) {
    if (c == '%' || c == '\x7f' || IsControl(c) || (!is_text && !IsAscii(c))) {
      text += fmt::format("%{:02X}", static_cast<uint8_t>(c));
    } else {
      text += c;
    }
  }
  return text;
}

void AppendBase64(Buffer& out, std::string_view bytes) {
  char* to = out.Reserve((bytes.size() + 2) / 3 * 4 + 1);
  out.Commit(EVP_EncodeBlock(reinterpret_cast<uint8_t*>(to),
                             reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()));
}

std::optional<std::string> DecodeBase64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<uint8_t*>(bytes.data()),
                                   reinterpret_cast<const uint8_t*>(text.data()), text.size());
  const int padding = int{text.ends_with('=')} + int{text.ends_with("==")};
  if (size < padding) return std::nullopt;
  bytes.resize(size - padding);
  return bytes;
}

void AppendEscaped(Buffer& out, std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  constexpr size_t kLongestEscape = 6;
  char* const start = out.Reserve(kLongestEscape * text.size());
  char* to = start;
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') [[unlikely]] {
      *to++ = '\\';
      *to++ = c == '\n' ? 'n' : c;
    } else if (IsControl(c)) [[unlikely]] {
      to = std::copy_n("\\u00", 4, to);
      *to++ = kDigits[c >> 4];
      *to++ = kDigits[c & 15];
    } else {
      *to++ = c;
    }
  }
  out.Commit(to - start);
}

std::string QuotedName(std::string_view name) {
  const auto is_plain = [](char c) {
    return c >= ' ' && c <= '~' && c != '%' && c != '"' && c != '\\';
  };
  std::string quoted = "\"";
  if (std::ranges::all_of(name, is_plain)) return std::move(quoted.append(name)) + '"';
  for (const char c : Printable(name)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

}  // namespace keybell::http
