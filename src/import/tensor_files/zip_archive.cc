#include "import/tensor_files/zip_archive.h"

#include <zip.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <utility>

#include "base/error.h"

namespace berth {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using OpenEntry = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

// Shares `source` with the new archive.
Archive OpenArchive(const Source& source, int flags) {
  if (source == nullptr) throw std::bad_alloc();
  zip_error_t error = {};
  Archive archive(zip_open_from_source(source.get(), flags, &error), zip_discard);
  if (archive == nullptr) {
    const std::string reason = zip_error_strerror(&error);
    zip_error_fini(&error);
    throw DataLoss("the zip archive is truncated or damaged ({})", reason);
  }
  zip_source_keep(source.get());
  return archive;
}

// Feeds libzip from memory. libzip does not tell where an entry's bytes are, but `position` shows where it reads them.
struct Cursor {
  std::span<const std::byte> bytes;
  uint64_t position = 0;
  zip_error_t error = {};
};

zip_int64_t ServeCursor(void* context, void* data, zip_uint64_t size, zip_source_cmd_t command) {
  Cursor& cursor = *static_cast<Cursor*>(context);
  switch (command) {
    case ZIP_SOURCE_READ: {
      const size_t count = std::min(size, cursor.bytes.size() - cursor.position);
      std::memcpy(data, cursor.bytes.data() + cursor.position, count);
      cursor.position += count;
      return static_cast<zip_int64_t>(count);
    }
    case ZIP_SOURCE_SEEK: {
      const zip_int64_t position =
          zip_source_seek_compute_offset(cursor.position, cursor.bytes.size(), data, size, &cursor.error);
      if (position < 0) return -1;
      cursor.position = position;
      return 0;
    }
    case ZIP_SOURCE_STAT: {
      zip_stat_t& status = *static_cast<zip_stat_t*>(data);
      status.size = cursor.bytes.size();
      status.valid |= ZIP_STAT_SIZE;
      return sizeof(status);
    }
    case ZIP_SOURCE_TELL:
      return static_cast<zip_int64_t>(cursor.position);
    case ZIP_SOURCE_ERROR:
      return zip_error_to_data(&cursor.error, data, size);
    case ZIP_SOURCE_SUPPORTS:
      return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    default:  // Opening, closing and freeing have nothing to do.
      return 0;
  }
}

void ReadExactly(zip_file_t* entry, std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const zip_int64_t count = zip_fread(entry, bytes.data(), bytes.size());
    if (count < 0) throw DataLoss("{}", zip_file_strerror(entry));
    if (count == 0) throw DataLoss("the entry is shorter than the archive says");
    bytes = bytes.subspan(count);
  }
}

SharedBytes FindInPlace(zip_file_t* entry, uint64_t size, const Cursor& cursor, const SharedBytes& file) {
  std::array<std::byte, 1> first_byte = {};
  ReadExactly(entry, first_byte);
  const uint64_t start = cursor.position - first_byte.size();
  if (size > file.view.size() - start) throw DataLoss("the entry goes past the end of the archive");
  return file.Slice(start, size);
}

SharedBytes Decompress(zip_file_t* entry, uint64_t size) {
  const NewBytes bytes(size);
  ReadExactly(entry, bytes.view());
  return bytes.Share();
}

SharedBytes ReadContents(zip_t* archive, const zip_stat_t& status, const Cursor& cursor, const SharedBytes& file) {
  const OpenEntry entry(zip_fopen_index(archive, status.index, 0), zip_fclose);
  if (entry == nullptr) throw DataLoss("{}", zip_strerror(archive));
  SharedBytes contents = status.comp_method == ZIP_CM_STORE && status.size > 0
                             ? FindInPlace(entry.get(), status.size, cursor, file)
                             : Decompress(entry.get(), status.size);
  if (crc32_z(0, reinterpret_cast<const Bytef*>(contents.view.data()), contents.view.size()) != status.crc) {
    throw DataLoss("the contents do not match their checksum");
  }
  return contents;
}

Error WriteError(zip_t* archive) { return ResourceExhausted("cannot make the zip archive: {}", zip_strerror(archive)); }

zip_buffer_fragment_t Fragment(std::span<const std::byte> bytes) {
  // libzip only reads it.
  return {reinterpret_cast<zip_uint8_t*>(const_cast<std::byte*>(bytes.data())), bytes.size()};
}

void AddEntry(zip_t* archive, const NewZipEntry& entry) {
  const std::array fragments = {Fragment(std::as_bytes(std::span(entry.head))), Fragment(entry.body)};
  Source source(zip_source_buffer_fragment(archive, fragments.data(), fragments.size(), 0), zip_source_free);
  if (source == nullptr) throw WriteError(archive);
  const zip_int64_t index = zip_file_add(archive, entry.name.c_str(), source.get(), ZIP_FL_ENC_GUESS);
  if (index < 0) throw WriteError(archive);
  std::ignore = source.release();  // The archive has taken it over.

  constexpr zip_uint16_t kFirstDayOf1980 = (1 << 5) | 1;
  if (zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_dostime(archive, index, 0, kFirstDayOf1980, 0) != 0) {
    throw WriteError(archive);
  }
}

void CopyOut(zip_source_t* source, AtomicFileWriter& writer) {
  BERTH_CHECK(zip_source_open(source) == 0);
  std::vector<std::byte> chunk(1 << 18);
  while (const zip_int64_t count = zip_source_read(source, chunk.data(), chunk.size())) {
    BERTH_CHECK(count > 0);
    writer.Write(std::span(chunk).first(count));
  }
}

}  // namespace

std::vector<ZipEntry> ReadZip(const SharedBytes& file) {
  Cursor cursor = {.bytes = file.view};
  const Source source(zip_source_function_create(ServeCursor, &cursor, nullptr), zip_source_free);
  const Archive archive = OpenArchive(source, ZIP_RDONLY);
  std::vector<ZipEntry> entries;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t status = {};
    if (zip_stat_index(archive.get(), index, 0, &status) != 0) throw DataLoss("{}", zip_strerror(archive.get()));
    try {
      entries.push_back({.name = status.name, .contents = ReadContents(archive.get(), status, cursor, file)});
    } catch (const Error& error) {
      throw error.WithContext(status.name);
    }
  }
  return entries;
}

void WriteZip(std::span<const NewZipEntry> entries, AtomicFileWriter& writer) {
  if (entries.empty()) {
    // libzip writes nothing for an empty archive, whereas readers want its closing record.
    writer.Write("PK\5\6" + std::string(18, '\0'));
    return;
  }
  // libzip seeks back to fill in each header, which the writer cannot do, so the archive is built in memory.
  const Source memory(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  Archive archive = OpenArchive(memory, ZIP_TRUNCATE);
  for (const NewZipEntry& entry : entries) AddEntry(archive.get(), entry);
  if (zip_close(archive.get()) != 0) throw WriteError(archive.get());
  std::ignore = archive.release();  // Closing has freed it.
  CopyOut(memory.get(), writer);
}

}  // namespace berth
