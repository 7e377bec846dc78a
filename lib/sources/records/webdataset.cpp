#include "sources/records/webdataset.hpp"

#include <set>

#include "base/json.hpp"
#include "decode/mask_header.hpp"
#include "sources/folder_names.hpp"
#include "sources/listing.hpp"
#include "sources/skipping.hpp"
#include "sources/spelling.hpp"
#include "sources/text.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

std::string text_in(const ByteReader& member) {
  std::string text = without_byte_order_mark(member.read_all(kMaxMemberValueBytes));
  if (!is_utf8(text) || text.find('\0') != std::string::npos) {
    fail("its {} is not UTF-8", quote(member.name()));
  }
  text.erase(text.find_last_not_of("\r\n") + 1);
  return text;
}

RecordValue integer_value(std::int64_t number) {
  RecordValue value;
  value.dtype = DType::int64;
  value.bytes = text_of(std::as_bytes(std::span(&number, 1)));
  return value;
}

Field plain_field_for(const MemberRole& role) {
  if (role.kind == MemberKind::integer) {
    return role.name == "label" ? fields::label(role.name)
                                : fields::array(role.name, DType::int64, {});
  }
  return role.kind == MemberKind::text ? fields::text(role.name) : fields::bytes(role.name);
}

/// A shard with what was learnt about it.
struct KnownShard : WebShard {
  ShardInfo info;
  /// This is the index of its first sample in the whole source.
  std::int64_t start = 0;
  /// Where labels in JSON are names, this has each sample's.
  std::vector<std::string> label_names;
  bool has_json_labels = false;
};

/// Reads each sample's label from the member `name` of its JSON.
void read_json_labels(KnownShard& shard, const std::string& name) {
  shard.has_json_labels = true;
  for (ShardSample& sample : shard.samples) {
    const auto refuse = [&](std::string_view problem) {
      fail("in {}, the sample {} has no label {}: {}", quote(shard.info.path.native()),
           quote(sample.key), quote(name), problem);
    };
    const SampleMember* member = shard.find(sample, "json");
    if (member == nullptr) {
      refuse("it has no JSON");
    }
    Json json;
    try {
      json = parse_json(text_in(*shard.open(*member)), "its JSON");
    } catch (const std::invalid_argument& error) {
      refuse(error.what());
    }
    const Json label = json.is_object() ? json.value(name, Json()) : Json();
    if (label.is_string()) {
      shard.label_names.push_back(checked_name(label.get<std::string>()));
    } else if (label.is_number_integer()) {
      sample.label = label.get<std::int64_t>();
    } else {
      refuse("that entry of its JSON must be a whole number or a class name");
    }
  }
}

class WebDataset final : public Source, private RecordReader {
 public:
  WebDataset(std::vector<ShardInfo> infos, const ListedArchive& first, const SourceOptions& options,
             const Heartbeat& heartbeat)
      : shards_(infos.size()) {
    summary().options = options;
    summary().options.format = summary().format = kWebDatasetFormat;
    summary().description = fmt::format("{}", counted(infos.size(), "WebDataset shard"));
    summary().fields.has_original_size = true;
    summary().fields.mask_threshold = options.mask_threshold.value_or(0);
    std::vector<Path> others;
    for (std::size_t i = 0; i < infos.size(); ++i) {
      others.push_back(infos[i].path);
      shards_[i].info = std::move(infos[i]);
    }
    take(shards_[0], first);
    list_archives(std::span(others).subspan(1), heartbeat,
                  [&](std::size_t number, const ListedArchive& listed) {
                    take(shards_[number + 1], listed);
                  });
    number_label_names();
    std::set<std::string> splits;
    for (KnownShard& shard : shards_) {
      shard.start = std::exchange(summary().items, summary().items + std::ssize(shard.samples));
      splits.insert(shard.info.split);
    }
    summary().splits.assign(splits.begin(), splits.end());
    declare_fields();
  }

  void for_each(const std::function<void(SourceItem)>& visit) const override {
    for (const KnownShard& shard : shards_) {
      for (std::int64_t index = shard.start; const ShardSample& sample : shard.samples) {
        SourceItem item;
        item.key = item.file = sample.key;
        item.splits = {shard.info.split};
        item.records = this;
        item.record = index++;
        visit(std::move(item));
      }
    }
  }

 private:
  void take(KnownShard& shard, const ListedArchive& listed) const {
    static_cast<WebShard&>(shard) = WebShard(listed);
    if (const auto length = shard.info.length; length && *length != std::ssize(shard.samples)) {
      fail("{} has {}, but the dataset's info.json says {}. Download or copy the shard again",
           quote(shard.info.path.native()), counted(shard.samples.size(), "sample"), *length);
    }
    if (const auto& column = summary().options.label_column) {
      read_json_labels(shard, *column);
    } else if (shard.info.alt_label) {
      read_json_labels(shard, *shard.info.alt_label);
      if (shard.label_names.empty()) {
        std::erase_if(shard.samples, [](const ShardSample& sample) { return sample.label < 0; });
      }
    }
  }

  void number_label_names() {
    std::set<std::string> names;
    for (const KnownShard& shard : shards_) {
      names.insert(shard.label_names.begin(), shard.label_names.end());
    }
    if (names.empty()) {
      return;
    }
    summary().classes.assign(names.begin(), names.end());
    summary().fields.record_classes = names.size();
    const auto numbers = sort_classes(summary().classes, summary().options.class_order);
    for (KnownShard& shard : shards_) {
      if (shard.label_names.size() != shard.samples.size()) {
        fail("the labels in {} are numbers, but other labels are class names",
             quote(shard.info.path.native()));
      }
      for (std::size_t i = 0; i < shard.samples.size(); ++i) {
        shard.samples[i].label = numbers.at(shard.label_names[i]);
      }
      shard.label_names = {};
    }
  }

  /// Returns every shard's roles once, with the image first and the label second.
  [[nodiscard]] std::vector<MemberRole> all_roles() const {
    std::vector<MemberRole> roles;
    for (const KnownShard& shard : shards_) {
      std::vector<MemberRole> own = shard.roles;
      if (shard.has_json_labels) {
        own.push_back({"label", MemberKind::integer});
      }
      for (const MemberRole& role : own) {
        if (std::ranges::count(roles, role) == 0) {
          roles.push_back(role);
        }
      }
      if (roles.size() > kMaxMemberRoles) {
        fail(
            "the shards have more than {} different file extensions, so they do not look like a "
            "WebDataset",
            kMaxMemberRoles);
      }
    }
    std::ranges::sort(roles, {}, [](const MemberRole& role) {
      return std::tuple(role.name != "image", role.name != "label", role.name);
    });
    return roles;
  }

  /// Counts the samples that lack the role, and returns the header of its first readable member.
  std::optional<MaskHeader> survey(const MemberRole& role) {
    std::optional<MaskHeader> header;
    std::int64_t missing = 0;
    for (const KnownShard& shard : shards_) {
      for (const ShardSample& sample : shard.samples) {
        const SampleMember* member = shard.find(sample, role.name);
        missing += member == nullptr && !(role.name == "label" && shard.has_json_labels) ? 1 : 0;
        try {
          if (member != nullptr && role.kind == MemberKind::picture && !header) {
            header = read_mask_header(*shard.open(*member));
          }
        } catch (const Error& error) {
          check_skippable(error);
        }
      }
    }
    if (missing > 0 && role.kind != MemberKind::picture) {
      summary().notices.push_back(fmt::format(
          "{} no {}, so {} is stored instead", counted(missing, "sample has", "samples have"),
          quote(role.name), role.kind == MemberKind::integer ? "-1" : "an empty value"));
    }
    return header;
  }

  void declare_fields() {
    roles_ = all_roles();
    const auto pictures = std::ranges::count(roles_, MemberKind::picture, &MemberRole::kind);
    if (pictures == 0 || summary().items == 0) {
      fail("found no images in {}", quote(shards_[0].info.path.native()));
    }
    std::vector<RecordField>& declared = summary().fields.records;
    std::vector<std::size_t> masks;
    bool has_image = false;
    for (const MemberRole& role : roles_) {
      const std::optional<MaskHeader> header = survey(role);
      RecordField& next = declared.emplace_back();
      if (role.kind != MemberKind::picture) {
        next.field = plain_field_for(role);
      } else if (pictures > 1 && mentions_depth(role.name) && header && !header->doubtful) {
        // A header gives int32 for all that is wider than 16 bits, floats too.
        next.field = fields::dense(role.name,
                                   header->dtype == DType::int32 ? DType::float32 : header->dtype);
      } else if (pictures > 1 &&
                 (mentions_labels(role.name) || (has_image && header && !header->doubtful))) {
        next.field = fields::mask(role.name, header ? header->dtype : DType::uint8);
        masks.push_back(declared.size() - 1);
      } else {
        next.field = fields::image(pictures == 1 ? "image" : role.name);
        has_image = next.is_open = true;
      }
    }
    if (masks.size() == 1 &&
        (roles_[masks[0]].name == "png" || mentions_labels(roles_[masks[0]].name))) {
      declared[masks[0]].field.name = "mask";
    }
    check_fields(summary().fields.record_fields());
  }

  [[nodiscard]] std::pair<const KnownShard&, const ShardSample&> sample_at(
      std::int64_t index) const {
    const KnownShard& shard =
        *(std::ranges::upper_bound(shards_, index, {}, &KnownShard::start) - 1);
    return {shard, shard.samples[static_cast<std::size_t>(index - shard.start)]};
  }

  [[nodiscard]] Stamp stamp(std::int64_t index) const override {
    const auto [shard, sample] = sample_at(index);
    const Stamp first = shard.archive->stamp(shard.members[sample.first].member);
    return {fingerprint(first.value, sample.key, sample.label, shard.has_json_labels),
            first.is_stable};
  }

  [[nodiscard]] std::optional<RecordValues> read(std::int64_t index, bool /*only_light*/,
                                                 const Heartbeat& /*heartbeat*/) const override {
    const auto [shard, sample] = sample_at(index);
    RecordValues record;
    try {
      for (const MemberRole& role : roles_) {
        record.push_back(role.name == "label" && shard.has_json_labels
                             ? integer_value(sample.label)
                             : read_value(shard, shard.find(sample, role.name), role));
      }
    } catch (const Error& error) {
      check_skippable(error);
      fail("in {}, {}", quote(shard.info.path.filename().native()), error.what());
    }
    return record;
  }

  static RecordValue read_value(const KnownShard& shard, const SampleMember* member,
                                const MemberRole& role) {
    const auto file = member != nullptr ? shard.open(*member) : nullptr;
    RecordValue value;
    if (role.kind == MemberKind::picture) {
      if (!file) {
        fail("it has no {}, although other samples do", quote(role.name));
      }
      value.form = RecordValue::Form::file;
      value.file = file;
      return value;
    }
    if (file) {
      value.bytes =
          role.kind == MemberKind::bytes ? file->read_all(kMaxMemberValueBytes) : text_in(*file);
    }
    if (role.kind != MemberKind::integer) {
      value.shape.push_back(std::ssize(value.bytes));
      return value;
    }
    const std::string_view text = file ? trimmed(value.bytes) : "-1";
    const auto exact = parse_number<std::int64_t>(text);
    const auto number = exact ? exact : to_integer(text);
    if (!number) {
      fail("its {} is {}, but it must be a whole number", quote(role.name), excerpt(text));
    }
    return integer_value(*number);
  }

  std::vector<KnownShard> shards_;
  /// These are in the order of the fields.
  std::vector<MemberRole> roles_;
};

}  // namespace

std::unique_ptr<Source> open_webdataset(std::vector<ShardInfo> shards, const ListedArchive& first,
                                        const SourceOptions& options, const Heartbeat& heartbeat) {
  return std::make_unique<WebDataset>(std::move(shards), first, options, heartbeat);
}

}  // namespace dlcache
