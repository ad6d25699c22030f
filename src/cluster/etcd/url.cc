#include "cluster/etcd/url.h"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "net/sockets.h"

namespace keybell::cluster::etcd {
namespace {

constexpr int kDefaultPort = 2379;

bool IsHostName(std::string_view host) {
  constexpr size_t kLongest = 255;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_';
  };
  return !host.empty() && host.size() <= kLongest && host[0] != '.' &&
         std::ranges::all_of(host, is_plain);
}

Result<Url> ParseUrl(std::string_view text) {
  const std::string lower = ToLower(text);
  Url url{.tls = lower.starts_with("https://"), .port = kDefaultPort};
  if (!url.tls && !lower.starts_with("http://")) {
    return Error("must start with http:// or https://");
  }
  text.remove_prefix(text.find("//") + 2);
  if (text.ends_with('/')) text.remove_suffix(1);
  if (text.find_first_of("/?#") != std::string_view::npos) return Error("must have no path");

  if (const size_t end = text.find(']'); text.starts_with('[') && end != std::string_view::npos) {
    url.host = text.substr(1, end - 1);
    text.remove_prefix(end + 1);
    if (!IsIpAddress(url.host)) return Error("has no IPv6 address in its brackets");
  } else {
    if (std::ranges::count(text, ':') > 1) return Error("needs brackets around an IPv6 address");
    url.host = text.substr(0, text.find(':'));
    text.remove_prefix(url.host.size());
    if (!IsHostName(url.host)) return Error("has no valid host");
  }
  if (text.empty()) return url;
  const uint64_t port = text[0] == ':' ? ParseUnsigned(text.substr(1)).value_or(0) : 0;
  if (port == 0 || port > UINT16_MAX) return Error("has no valid port");
  url.port = static_cast<int>(port);
  return url;
}

}  // namespace

std::string Url::Authority() const {
  if (host.find(':') == std::string::npos) return fmt::format("{}:{}", host, port);
  return fmt::format("[{}]:{}", host, port);
}

std::string Url::Format() const { return (tls ? "https://" : "http://") + Authority(); }

Result<std::vector<Url>> ParseUrls(std::string_view text) {
  if (text.find('@') != std::string_view::npos) {
    return Error("a URL must hold no login; use cluster-etcd-user and cluster-etcd-password");
  }
  std::vector<Url> urls;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(" ,"));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    if (word.empty()) continue;
    Result<Url> url = ParseUrl(word);
    if (!url.ok()) return Error("the URL {} {}", Quote(word), url.message());
    if (urls.size() == kMaxUrls) return Error("takes at most {} URLs", kMaxUrls);
    if (!urls.empty() && urls[0].tls != url->tls) {
      return Error("the URLs must be all http or all https");
    }
    urls.push_back(*std::move(url));
  }
  return urls;
}

}  // namespace keybell::cluster::etcd
