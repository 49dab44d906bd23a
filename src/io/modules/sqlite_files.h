#pragma once

#include <sqlite3.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/platform.h"
#include "base/text.h"
#include "io/module_loader.h"

namespace tsdf {

/// A file system for SQLite (sqlite.org/vfs.html) that holds one open database and its write-ahead
/// log, and only reads. SQLite's own needs the files to have names, and makes others beside them.
class SqliteFiles final : public Interface {
 public:
  SqliteFiles(BagDatabase::File database, BagDatabase::File log)
      : database_(database),
        log_(log),
        name_(concat("tsdf-", reinterpret_cast<uintptr_t>(this))),
        system_(*sqlite3_vfs_find(nullptr)) {
    system_.szOsFile = sizeof(Handle);
    system_.zName = name_.c_str();
    system_.pAppData = this;
    system_.xOpen = open;
    system_.xDelete = [](sqlite3_vfs*, const char*, int) { return SQLITE_OK; };
    system_.xAccess = [](sqlite3_vfs* system, const char* name, int, int* exists) {
      *exists = std::string_view(name).ends_with("-wal") && of(system).log_.bytes > 0 ? 1 : 0;
      return SQLITE_OK;
    };
    system_.xFullPathname = [](sqlite3_vfs*, const char* name, int room, char* full) {
      sqlite3_snprintf(room, full, "%s", name);
      return SQLITE_OK;
    };
    sqlite3_vfs_register(&system_, 0);
  }
  ~SqliteFiles() override { sqlite3_vfs_unregister(&system_); }

  [[nodiscard]] const char* name() const { return name_.c_str(); }

 private:
  struct Handle {
    sqlite3_file base;
    BagDatabase::File file;
  };

  static const SqliteFiles& of(const sqlite3_vfs* system) {
    return *static_cast<const SqliteFiles*>(system->pAppData);
  }
  static BagDatabase::File& fileOf(sqlite3_file* handle) {
    return reinterpret_cast<Handle*>(handle)->file;
  }

  static int read(sqlite3_file* handle, void* bytes, int count, sqlite3_int64 offset) {
    const auto [stream, size] = fileOf(handle);
    const uint64_t there = std::min<uint64_t>(count, size - std::min<uint64_t>(offset, size));
    if (!platform::readFileAt(stream, offset, bytes, there)) return SQLITE_IOERR_READ;
    std::memset(static_cast<char*>(bytes) + there, 0, count - there);
    return std::cmp_equal(there, count) ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
  }

  static int open(sqlite3_vfs* system, const char* /*name*/, sqlite3_file* handle, int flags,
                  int* granted_flags) {
    static const sqlite3_io_methods methods = [] {
      sqlite3_io_methods made{};
      made.iVersion = 1;
      made.xClose = [](sqlite3_file*) { return SQLITE_OK; };
      made.xRead = read;
      made.xWrite = [](sqlite3_file*, const void*, int, sqlite3_int64) { return SQLITE_READONLY; };
      made.xTruncate = [](sqlite3_file*, sqlite3_int64) { return SQLITE_READONLY; };
      made.xSync = made.xLock = made.xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; };
      made.xFileSize = [](sqlite3_file* file, sqlite3_int64* bytes) {
        *bytes = static_cast<sqlite3_int64>(fileOf(file).bytes);
        return SQLITE_OK;
      };
      made.xCheckReservedLock = [](sqlite3_file*, int* is_locked) {
        *is_locked = 0;
        return SQLITE_OK;
      };
      made.xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; };
      made.xSectorSize = made.xDeviceCharacteristics = [](sqlite3_file*) { return 0; };
      return made;
    }();
    handle->pMethods = nullptr;
    if ((flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)) == 0) return SQLITE_CANTOPEN;
    handle->pMethods = &methods;
    fileOf(handle) = (flags & SQLITE_OPEN_WAL) != 0 ? of(system).log_ : of(system).database_;
    if (granted_flags != nullptr) *granted_flags = SQLITE_OPEN_READONLY;
    return SQLITE_OK;
  }

  BagDatabase::File database_;
  BagDatabase::File log_;
  std::string name_;
  sqlite3_vfs system_;
};

}  // namespace tsdf
