// Pascal VOC: an XML file for each image, beside it or in a folder of annotations.
#include <pugixml.hpp>
#include <set>
#include <utility>

#include "sources/image_walk.hpp"
#include "sources/layouts/layouts.hpp"
#include "sources/paths.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

struct Record {
  std::string filename;
  FrameSize size;
  std::vector<Instance> instances;
  /// Each instance's class.
  std::vector<std::string> names;
};

class RecordReader {
 public:
  explicit RecordReader(Path path)
      : path_(std::move(path)), text_(File::open_regular(path_).read_all(kLargestLabelFile)) {}

  Record read() {
    pugi::xml_document document;
    const auto parsed = document.load_buffer(text_.data(), text_.size(),
                                             pugi::parse_default | pugi::parse_trim_pcdata);
    if (!parsed) {
      fail_at(path_, line_at(parsed.offset),
              fmt::format("it is not valid XML: {}", parsed.description()));
    }
    const pugi::xml_node root = document.document_element();
    if (tag_of(root) != "annotation") {
      refuse(root, fmt::format("its root is {}, not VOC's \"annotation\"", excerpt(root.name())));
    }
    Record record;
    record.filename = child(root, "filename").text().get();
    if (const pugi::xml_node size = child(root, "size");
        !child(size, "width").text().empty() && !child(size, "height").text().empty()) {
      const auto side = [&](const char* name) {
        return static_cast<int>(std::clamp(number(size, name), 0.0F, 1e9F));
      };
      record.size = {side("width"), side("height")};
    }
    for (const pugi::xml_node node : root.children()) {
      if (tag_of(node) == "object") {
        add_object(node, record);
      } else if (const auto nested =
                     node.find_node([](pugi::xml_node inner) { return tag_of(inner) == "bndbox"; });
                 !nested.empty()) {
        refuse(nested, "a <bndbox> is not in an <object> of the <annotation> itself");
      }
    }
    return record;
  }

 private:
  /// In lower case, and without a namespace.
  static std::string tag_of(pugi::xml_node node) {
    const std::string_view name = node.name();
    return lower_case(std::string(name.substr(name.find(':') + 1)));
  }

  /// Empty if there is none.
  pugi::xml_node child(pugi::xml_node parent, std::string_view name) {
    pugi::xml_node found;
    for (const pugi::xml_node node : parent.children()) {
      if (tag_of(node) == name && !std::exchange(found, node).empty()) {
        refuse(node, fmt::format("<{}> is given twice", name));
      }
    }
    return found;
  }

  /// It counts on from the last answer, since objects come in order.
  std::int64_t line_at(std::ptrdiff_t offset) {
    offset = std::clamp<std::ptrdiff_t>(offset, 0, std::ssize(text_));
    if (offset < counted_) {
      counted_ = 0;
      line_ = 1;
    }
    line_ +=
        std::count(text_.begin() + std::exchange(counted_, offset), text_.begin() + offset, '\n');
    return line_;
  }

  [[noreturn]] void refuse(pugi::xml_node node, std::string_view problem) {
    fail_at(path_, line_at(node.offset_debug()), problem);
  }

  float number(pugi::xml_node parent, std::string_view name) {
    const pugi::xml_node node = child(parent, name);
    if (node.empty()) {
      refuse(parent, fmt::format("<{}> is missing", name));
    }
    const auto value = to_number(trimmed(node.text().get()), ',');
    if (!value) {
      refuse(node, fmt::format("<{}> is {}, not a number", name, excerpt(node.text().get())));
    }
    return static_cast<float>(*value);
  }

  void add_object(pugi::xml_node object, Record& record) {
    const pugi::xml_node box = child(object, "bndbox");
    if (box.empty()) {
      refuse(object, "the <object> has no <bndbox>");
    }
    const std::string_view name = trimmed(child(object, "name").text().get());
    try {
      record.names.push_back(checked_name(name));
    } catch (const Error& error) {
      refuse(object, error.what());
    }
    const Position low = {number(box, "xmin"), number(box, "ymin")};
    const Position high = {number(box, "xmax"), number(box, "ymax")};
    if (high.x < low.x || high.y < low.y) {
      refuse(box, "the box's maximum is below its minimum");
    }
    Instance& instance = record.instances.emplace_back();
    instance.origin = std::to_string(line_at(box.offset_debug()));
    // VOC numbers pixels from 1, and a box includes both ends.
    instance.box = {{low.x - 1, low.y - 1}, high};
    instance.tag = child(object, "difficult").text().as_bool() ? 1 : 0;
  }

  Path path_;
  std::string text_;
  std::ptrdiff_t counted_ = 0;
  std::int64_t line_ = 1;
};

/// The images that XML files may belong to, by their names without the extension.
class ImageIndex {
 public:
  void add(const std::string& key) { keys_[Path(key).stem()].push_back(key); }

  /// The image with the XML file's own name, since `filename` is often out of date. Of several,
  /// the one whose folders are most like the XML file's.
  std::string find(const Path& xml, const std::string& filename) {
    auto named = keys_.find(xml.stem());
    named = named != keys_.end() ? named : keys_.find(Path(xml.stem()).stem());
    named = named != keys_.end() ? named : keys_.find(written_path(filename).stem());
    if (named == keys_.end()) {
      fail("found no image of this name, nor the one that it names, {}", excerpt(filename));
    }
    std::multimap<std::int64_t, std::string, std::greater<>> ranked;
    const Path folders = xml.parent_path();
    for (const std::string& key : named->second) {
      const Path image = key;
      std::int64_t likeness = image.filename() == written_path(filename).filename() ? 1 : 0;
      for (const Path& folder : image.parent_path()) {
        likeness += std::ranges::find(folders, folder) != folders.end() ? 2 : 0;
      }
      ranked.emplace(likeness + (image.parent_path() == folders ? 2 : 0), key);
    }
    if (ranked.count(ranked.begin()->first) > 1) {
      fail("it could belong to any of {}. Choose their folder with --images",
           quote_all(named->second, 4));
    }
    return *used_.insert(ranked.begin()->second).first;
  }

  [[nodiscard]] std::vector<Path> unused(const Path& root) const {
    std::vector<Path> files;
    for (const auto& [stem, keys] : keys_) {
      for (const std::string& key : keys) {
        if (!used_.contains(key)) {
          files.push_back(root / key);
        }
      }
    }
    return files;
  }

 private:
  std::map<std::string, std::vector<std::string>> keys_;
  std::set<std::string> used_;
};

/// Returns the keys of the XML files, and fills `index` from `images`.
std::vector<Path> scan(const Request& request, const Path& images, ImageIndex& index,
                       Listing& listing) {
  const auto add_image = [&](const WalkEntry& entry) {
    request.tick();
    if (!entry.problem.empty()) {
      listing.add_problem(images / entry.key, entry.problem);
    } else if (!entry.key.empty() && !entry.key.ends_with('/') &&
               !entry.key.starts_with("Segmentation")) {
      index.add(entry.key);
    }
  };
  std::vector<Path> files;
  const auto add_xml = [&](const std::string& key) {
    if (extension_of(key) == ".xml") {
      files.emplace_back(key);
    }
  };
  walk_images(images, add_image);
  walk_images(request.path, [&](const WalkEntry& /*entry*/) { request.tick(); }, add_xml);
  if (files.empty()) {
    fail("found no XML files under {}", quote(request.path.native()));
  }
  if (index.unused(images).empty()) {
    fail("found no images under {}. Give their folder with --images", quote(images.native()));
  }
  std::ranges::sort(files);
  return files;
}

/// Numbers the classes, in the order of their names.
void number_classes(std::span<const std::shared_ptr<Record>> records, ClassOrder order,
                    std::vector<std::string>& classes) {
  std::set<std::string> names;
  for (const auto& record : records) {
    names.insert(record->names.begin(), record->names.end());
  }
  classes.assign(names.begin(), names.end());
  const std::map<std::string, std::int64_t> numbers = sort_classes(classes, order);
  for (const auto& record : records) {
    for (std::size_t i = 0; i < record->names.size(); ++i) {
      record->instances[i].category = numbers.at(record->names[i]);
    }
  }
}

}  // namespace

std::vector<Path> find_voc(const Path& path) {
  constexpr std::array kNames = {"annotations", "annotation", "labels", "xml", "xmls", "images"};
  std::vector<Path> folders = split_folders(path);
  folders.push_back(path);
  for (const Path& parent : std::vector(folders)) {
    for (const Path& folder : folders_named(parent, kNames)) {
      folders.push_back(folder);
      std::ranges::copy(split_folders(folder), std::back_inserter(folders));
    }
  }
  const auto is_voc = [](const Path& file) {
    const std::string start = read_start(file);
    return start.find("<annotation>") != std::string::npos ||
           start.find("<annotation ") != std::string::npos;
  };
  std::erase_if(folders, [&](const Path& folder) {
    return std::ranges::none_of(files_in(folder, {".xml"}), is_voc);
  });
  return folders;
}

void read_voc(const Request& request, Listing& listing) {
  const Path images = request.options.images.value_or(request.path);
  listing.root = images;
  ImageIndex index;
  const auto sets = read_image_sets(request.path / "ImageSets" / "Main");
  std::vector<std::shared_ptr<Record>> records;
  std::vector<Path> unlisted;
  std::set<std::string> listed;
  for (const Path& key : scan(request, images, index, listing)) {
    request.tick();
    const Path xml = request.path / key;
    const auto set = sets.find(key.stem());
    if (!sets.empty() && set == sets.end()) {
      unlisted.push_back(xml);
      continue;
    }
    listed.insert(key.stem());
    try {
      const auto record = std::make_shared<Record>(RecordReader(xml).read());
      const std::string image = index.find(key, record->filename);
      SourceItem& item = listing.add(
          images / image, split_in_path(key).value_or(split_in_path(image).value_or("train")));
      item.splits = sets.empty() ? item.splits : set->second;
      item.declared_size = record->size;
      item.annotations = [record, place = quote(xml.native()) + ", line"](FrameSize /*size*/) {
        return Annotations{place, false, record->instances, {}, {}};
      };
      records.push_back(record);
    } catch (const Error& error) {
      listing.add_problem(xml, error.what());
    }
  }
  for (const auto& [name, splits] : sets) {
    if (!listed.contains(name)) {
      listing.add_problem(
          images / name,
          fmt::format("ImageSets lists it for {}, but it has no XML file", quote(splits[0])));
    }
  }
  SourceSummary& facts = listing.facts;
  number_classes(records, request.options.class_order, facts.classes);
  if (facts.classes.empty() && records.size() == listing.items.size()) {
    fail("found no labels: no XML file under {} has an <object>", quote(request.path.native()));
  }
  facts.description = "Pascal VOC labels";
  facts.kinds.instances = true;
  facts.kinds.tag = fields::array("difficult", DType::boolean, {kRagged}, true);
  listing.notice_paths("left out", unlisted, "XML file(s) that ImageSets does not list");
  listing.notice_paths("left out", index.unused(images), "image(s) for which no XML file was read");
}

}  // namespace dlcache
