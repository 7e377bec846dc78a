// Groups the members of a WebDataset shard into samples, and says which field each one is.
#pragma once

#include "sources/archives/unpacking.hpp"

namespace dlcache {

/// What a member holds, which its last extension tells.
enum class MemberKind : std::uint8_t { picture, integer, text, bytes };

/// The members that fill one field.
struct MemberRole {
  /// This is the field's name, such as "image", "label" or "seg".
  std::string name;
  MemberKind kind = MemberKind::bytes;

  bool operator==(const MemberRole&) const = default;
};

/// One file of a sample.
struct SampleMember {
  Member member;
  /// This is an index into the shard's `roles`.
  std::uint16_t role = 0;
  bool is_gzipped = false;
  bool is_readable = true;
};

/// A sample, whose members follow each other in the shard's `members`.
struct ShardSample {
  std::string key;
  std::uint32_t first = 0;
  std::uint32_t count = 0;
  /// This is set only if the label comes from the sample's JSON.
  std::int64_t label = -1;
};

struct WebShard {
  WebShard() = default;
  /// Members of one key make a sample even if others lie between them. Throws Error if a sample has
  /// a field twice.
  explicit WebShard(const ListedArchive& listed);

  /// Returns the sample's member for the field of this name, or null.
  [[nodiscard]] const SampleMember* find(const ShardSample& sample, std::string_view role) const;
  /// Opens a member, and inflates it if its name ends in ".gz".
  [[nodiscard]] std::shared_ptr<const ByteReader> open(const SampleMember& member) const;

  std::shared_ptr<const Archive> archive;
  std::vector<MemberRole> roles;
  std::vector<SampleMember> members;
  std::vector<ShardSample> samples;
};

/// A WebDataset has at most this many fields, and a member that is no image this many bytes.
inline constexpr std::size_t kMaxMemberRoles = 64;
inline constexpr std::uint64_t kMaxMemberValueBytes = std::uint64_t{256} << 20U;

/// Returns a member's key: its path up to the first dot of its last part. It is empty for a member
/// that belongs to no sample.
std::string_view sample_key_of(const ArchiveEntry& entry);

}  // namespace dlcache
