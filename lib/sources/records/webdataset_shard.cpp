#include "sources/records/webdataset_shard.hpp"

#include <unordered_map>

#include "base/byte_views.hpp"
#include "base/errors.hpp"
#include "sources/archives/decompressed.hpp"
#include "sources/escape.hpp"
#include "sources/image_walk.hpp"
#include "sources/paths.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::array kIntegerSuffixes = {"cls", "cls2", "index", "inx", "id"};
constexpr std::array kTextSuffixes = {"txt", "text", "transcript", "json", "jsn"};
/// Of several images in a sample, the one whose suffix comes first is the field "image".
constexpr std::array kImageSuffixes = {"jpg", "jpeg", "png", "webp"};
constexpr std::array kReservedFields = {"index", "matrix", "instance", "original_size"};

/// Returns what follows the key and its dot, in lower case and without a final ".gz".
std::string suffix_of(const ArchiveEntry& entry) {
  std::string suffix = lower_case(entry.name.substr(sample_key_of(entry).size() + 1));
  suffix.resize(suffix.size() - (suffix.ends_with(".gz") ? 3 : 0));
  return suffix;
}

std::ptrdiff_t rank_as_image(const std::string& suffix) {
  return is_image_extension("." + suffix)
             ? std::ranges::find(kImageSuffixes, suffix) - kImageSuffixes.begin()
             : PTRDIFF_MAX;
}

MemberRole role_of(const std::string& suffix, bool is_main_image) {
  const std::size_t dot = suffix.rfind('.');
  const std::string extension = suffix.substr(dot + 1);
  MemberRole role{suffix, MemberKind::bytes};
  if (is_image_extension("." + extension)) {
    role = {is_main_image ? "image" : suffix.substr(0, dot), MemberKind::picture};
  } else if (is_among(kIntegerSuffixes, extension)) {
    role = {suffix == "cls" ? "label" : suffix, MemberKind::integer};
  } else if (is_among(kTextSuffixes, extension)) {
    role = {suffix == "txt" ? "caption" : suffix, MemberKind::text};
  }
  std::ranges::replace(role.name, '.', '_');
  role.name =
      as_utf8(role.name) + (role.name.empty() || is_among(kReservedFields, role.name) ? "_" : "");
  return role;
}

}  // namespace

std::string_view sample_key_of(const ArchiveEntry& entry) {
  const std::string_view name = entry.name;
  const std::string_view top = name.substr(0, name.find('/'));
  const std::size_t dot = name.find('.', name.rfind('/') + 1);
  const bool is_metadata = top.starts_with("__") && top.ends_with("__");
  return entry.type == ArchiveEntry::Type::folder || dot == std::string_view::npos || is_metadata
             ? std::string_view()
             : name.substr(0, dot);
}

WebShard::WebShard(const ListedArchive& listed) : archive(listed.archive) {
  std::unordered_map<std::string_view, std::size_t> numbers;
  std::vector<std::vector<const ArchiveEntry*>> groups;
  for (const ArchiveEntry& entry : listed.entries) {
    if (const std::string_view key = sample_key_of(entry); !key.empty()) {
      const std::size_t number = numbers.try_emplace(key, groups.size()).first->second;
      (number == groups.size() ? groups.emplace_back() : groups[number]).push_back(&entry);
    }
  }
  for (const std::vector<const ArchiveEntry*>& group : groups) {
    ShardSample& sample = samples.emplace_back();
    sample.key = sample_key_of(*group[0]);
    sample.first = static_cast<std::uint32_t>(members.size());
    const ArchiveEntry* image = std::ranges::min(
        group, {}, [](const ArchiveEntry* one) { return rank_as_image(suffix_of(*one)); });
    for (const ArchiveEntry* entry : group) {
      const std::string suffix = suffix_of(*entry);
      const MemberRole role =
          role_of(suffix, entry == image && rank_as_image(suffix) != PTRDIFF_MAX);
      const auto has_its_suffix = [&](const ArchiveEntry* other) {
        return suffix_of(*other) == suffix;
      };
      if (find(sample, role.name) != nullptr || (entry != image && has_its_suffix(image))) {
        fail("in {}, the sample {} has the field {} twice", quote(archive->path().native()),
             quote(sample.key), quote(suffix));
      }
      const auto number = static_cast<std::size_t>(std::ranges::find(roles, role) - roles.begin());
      if (number == kMaxMemberRoles) {
        fail(
            "{} has more than {} different file extensions, so it does not look like a WebDataset "
            "shard. Everything after the first dot of a name counts as its extension, as in {}",
            quote(archive->path().native()), kMaxMemberRoles, quote(entry->name));
      }
      if (number == roles.size()) {
        roles.push_back(role);
      }
      members.push_back({entry->member, static_cast<std::uint16_t>(number),
                         has_extension(entry->name, ".gz"),
                         entry->type == ArchiveEntry::Type::file});
      ++sample.count;
    }
  }
}

const SampleMember* WebShard::find(const ShardSample& sample, std::string_view role) const {
  for (const SampleMember& member : std::span(members).subspan(sample.first, sample.count)) {
    if (roles[member.role].name == role) {
      return &member;
    }
  }
  return nullptr;
}

std::shared_ptr<const ByteReader> WebShard::open(const SampleMember& member) const {
  const std::string& name = roles[member.role].name;
  if (!member.is_readable) {
    fail("its {} is a link or a special file", quote(name));
  }
  auto file = archive->open(member.member, name);
  if (!member.is_gzipped) {
    return file;
  }
  const std::uint64_t limit = std::min(kMaxMemberValueBytes, (200 * file->size()) + (1U << 20U));
  const auto stream = decompressed(std::move(file), limit);
  std::string content;
  std::array<std::byte, 16384> piece = {};
  while (const std::size_t count = stream->read_at(content.size(), piece)) {
    content += text_of(piece).substr(0, count);
  }
  return std::make_shared<MemoryReader>(name, std::move(content));
}

}  // namespace dlcache
