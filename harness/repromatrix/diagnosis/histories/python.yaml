# Made by tests/diagnosis/rebuild_histories.py from python 3.6 to 3.13.
"":
  "<3.10": "formatter parser"
  "<3.11": "binhex"
  "<3.12": "asynchat asyncore distutils imp smtpd"
  "<3.13": "aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap nntplib ossaudiodev pipes
    sndhdr spwd sunau telnetlib uu xdrlib"
  ">=3.11": "tomllib"
  ">=3.7": "contextvars dataclasses"
  ">=3.9": "graphlib zoneinfo"
"abc":
  ">=3.10": "update_abstractmethods"
"aifc":
  "<3.9": "openfp"
"argparse":
  ">=3.9": "BooleanOptionalAction"
"ast":
  ">=3.10": "Match MatchAs MatchClass MatchMapping MatchOr MatchSequence MatchSingleton MatchStar
    MatchValue match_case pattern"
  ">=3.11": "TryStar"
  ">=3.12": "ParamSpec TypeAlias TypeVar TypeVarTuple type_param"
  ">=3.13": "PyCF_OPTIMIZED_AST"
  ">=3.8": "FunctionType NamedExpr PyCF_ALLOW_TOP_LEVEL_AWAIT PyCF_TYPE_COMMENTS TypeIgnore
    get_source_segment type_ignore"
  ">=3.9": "main unparse"
"asyncio":
  "<3.11": "coroutine"
  "<3.7": "async"
  ">=3.11": "Barrier BrokenBarrierError Runner TaskGroup Timeout timeout timeout_at"
  ">=3.12": "create_eager_task_factory eager_task_factory"
  ">=3.13": "EventLoop QueueShutDown"
  ">=3.7": "BufferedProtocol SendfileNotAvailableError all_tasks create_task current_task
    get_running_loop run"
  ">=3.8": "MultiLoopChildWatcher ThreadedChildWatcher"
  ">=3.9": "PidfdChildWatcher Server to_thread"
"base64":
  ">=3.10": "b32hexdecode b32hexencode"
  ">=3.13": "z85decode z85encode"
"binascii":
  "<3.11": "a2b_hqx b2a_hqx rlecode_hqx rledecode_hqx"
"builtins":
  ">=3.10": "EncodingWarning aiter anext"
  ">=3.11": "BaseExceptionGroup ExceptionGroup"
  ">=3.13": "PythonFinalizationError"
  ">=3.7": "breakpoint"
"calendar":
  ">=3.12": "APRIL AUGUST DECEMBER Day FEBRUARY JANUARY JULY JUNE MARCH MAY Month NOVEMBER OCTOBER
    SEPTEMBER"
"cgi":
  "<3.8": "escape parse_qs parse_qsl"
"collections":
  "<3.10": "AsyncGenerator AsyncIterable AsyncIterator Awaitable ByteString Callable Collection
    Container Coroutine Generator Hashable ItemsView Iterable Iterator KeysView Mapping MappingView
    MutableMapping MutableSequence MutableSet Reversible Sequence Set Sized ValuesView"
"collections.abc":
  ">=3.12": "Buffer"
"configparser":
  "<3.12": "SafeConfigParser"
  "<3.13": "LegacyInterpolation"
  ">=3.13": "MultilineContinuationError UNNAMED_SECTION"
"contextlib":
  ">=3.10": "aclosing"
  ">=3.11": "chdir"
  ">=3.7": "AbstractAsyncContextManager AsyncExitStack asynccontextmanager nullcontext"
"copy":
  ">=3.13": "replace"
"crypt":
  ">=3.7,<3.13": "METHOD_BLOWFISH"
"csv":
  ">=3.12": "QUOTE_NOTNULL QUOTE_STRINGS"
"ctypes":
  ">=3.11": "BigEndianUnion LittleEndianUnion"
  ">=3.12": "SIZEOF_TIME_T c_time_t"
"dataclasses":
  ">=3.10": "KW_ONLY"
"datetime":
  ">=3.11": "UTC"
"decimal":
  ">=3.7": "HAVE_CONTEXTVAR"
"dis":
  "<3.12": "hasnargs"
  ">=3.12": "hasarg hasexc"
  ">=3.13": "hasjump"
"email":
  "<3.13": "feedparser parser"
"enum":
  ">=3.11": "CONFORM CONTINUOUS EJECT EnumCheck EnumType FlagBoundary KEEP NAMED_FLAGS ReprEnum
    STRICT StrEnum UNIQUE global_enum global_enum_repr global_flag_repr global_str member nonmember
    pickle_by_enum_name pickle_by_global_name property verify"
  ">=3.13": "EnumDict"
"fractions":
  "<3.9": "gcd"
"functools":
  ">=3.8": "cached_property singledispatchmethod"
  ">=3.9": "cache"
"gc":
  ">=3.7": "freeze get_freeze_count unfreeze"
  ">=3.9": "is_finalized"
"genericpath":
  ">=3.12": "islink"
  ">=3.13": "isdevdrive isjunction lexists"
"gettext":
  "<3.11": "bind_textdomain_codeset ldgettext ldngettext lgettext lngettext"
  ">=3.8": "dnpgettext dpgettext npgettext pgettext"
"glob":
  ">=3.13": "translate"
"gzip":
  ">=3.8": "BadGzipFile"
"hashlib":
  ">=3.11": "file_digest"
"hmac":
  ">=3.7": "digest"
"http":
  ">=3.11": "HTTPMethod"
"importlib":
  ">=3.7": "resources"
  ">=3.8": "metadata"
"importlib.metadata":
  ">=3.10": "PackageMetadata packages_distributions"
"importlib.resources":
  ">=3.10": "ResourceReader"
  ">=3.13": "Anchor"
  ">=3.7,<3.13": "Resource"
  ">=3.9": "as_file files"
"inspect":
  "<3.11": "ArgSpec formatargspec getargspec k mod_dict v"
  ">=3.10": "get_annotations"
  ">=3.11": "getmembers_static ismethodwrapper"
  ">=3.12": "AGEN_CLOSED AGEN_CREATED AGEN_RUNNING AGEN_SUSPENDED BufferFlags getasyncgenlocals
    getasyncgenstate markcoroutinefunction"
  ">=3.9": "ClassFoundException"
"io":
  ">=3.10": "text_encoding"
  ">=3.8": "open_code"
"itertools":
  ">=3.10": "pairwise"
  ">=3.12": "batched"
"keyword":
  ">=3.9": "issoftkeyword softkwlist"
"locale":
  "<3.12": "format"
  "<3.13": "resetlocale"
  ">=3.11": "getencoding"
"logging":
  ">=3.11": "getLevelNamesMapping"
  ">=3.12": "getHandlerByName getHandlerNames"
"math":
  ">=3.11": "cbrt exp2"
  ">=3.12": "sumprod"
  ">=3.13": "fma"
  ">=3.7": "remainder"
  ">=3.8": "comb dist isqrt perm prod"
  ">=3.9": "lcm nextafter ulp"
"mimetypes":
  ">=3.13": "guess_file_type"
"modulefinder":
  "<3.11": "EXTENDED_ARG IMPORT_NAME LOAD_CONST STORE_GLOBAL STORE_NAME STORE_OPS"
"multiprocessing":
  ">=3.8": "parent_process"
"ntpath":
  "<3.7": "splitunc"
  ">=3.12": "isdevdrive isjunction splitroot"
  ">=3.13": "isreserved"
"operator":
  ">=3.11": "call"
"pathlib":
  ">=3.13": "UnsupportedOperation"
"pickle":
  ">=3.8": "BYTEARRAY8 NEXT_BUFFER PickleBuffer READONLY_BUFFER"
"pkgutil":
  "<3.12": "ImpImporter ImpLoader"
"platform":
  "<3.8": "DEV_NULL dist linux_distribution popen"
  ">=3.10": "freedesktop_os_release"
  ">=3.13": "AndroidVer IOSVersionInfo android_ver ios_ver"
  ">=3.8": "win32_edition win32_is_iot"
"plistlib":
  "<3.7": "Dict Plist"
  "<3.9": "Data readPlist readPlistFromBytes writePlist writePlistToBytes"
  ">=3.8": "UID"
"posixpath":
  ">=3.12": "isjunction splitroot"
  ">=3.13": "isdevdrive"
"pprint":
  ">=3.8": "pp"
"pstats":
  ">=3.7": "SortKey"
  ">=3.9": "FunctionProfile StatsProfile"
"py_compile":
  ">=3.7": "PycInvalidationMode"
"queue":
  ">=3.13": "ShutDown"
  ">=3.7": "SimpleQueue"
"random":
  ">=3.12": "binomialvariate"
  ">=3.9": "randbytes"
"re":
  "<3.13": "template"
  ">=3.11": "NOFLAG"
  ">=3.13": "PatternError"
  ">=3.7": "Match Pattern"
"shlex":
  ">=3.8": "join"
"site":
  ">=3.13": "gethistoryfile register_readline"
"smtpd":
  "<3.11": "MailmanProxy"
"socketserver":
  ">=3.12": "ForkingUnixDatagramServer ForkingUnixStreamServer"
"sqlite3":
  "<3.12": "enable_shared_cache"
  "<3.8": "Cache Statement"
  ">=3.11": "Blob SQLITE_ABORT SQLITE_ABORT_ROLLBACK SQLITE_AUTH SQLITE_AUTH_USER SQLITE_BUSY
    SQLITE_BUSY_RECOVERY SQLITE_BUSY_SNAPSHOT SQLITE_BUSY_TIMEOUT SQLITE_CANTOPEN
    SQLITE_CANTOPEN_CONVPATH SQLITE_CANTOPEN_DIRTYWAL SQLITE_CANTOPEN_FULLPATH SQLITE_CANTOPEN_ISDIR
    SQLITE_CANTOPEN_NOTEMPDIR SQLITE_CANTOPEN_SYMLINK SQLITE_CONSTRAINT SQLITE_CONSTRAINT_CHECK
    SQLITE_CONSTRAINT_COMMITHOOK SQLITE_CONSTRAINT_FOREIGNKEY SQLITE_CONSTRAINT_FUNCTION
    SQLITE_CONSTRAINT_NOTNULL SQLITE_CONSTRAINT_PINNED SQLITE_CONSTRAINT_PRIMARYKEY
    SQLITE_CONSTRAINT_ROWID SQLITE_CONSTRAINT_TRIGGER SQLITE_CONSTRAINT_UNIQUE
    SQLITE_CONSTRAINT_VTAB SQLITE_CORRUPT SQLITE_CORRUPT_INDEX SQLITE_CORRUPT_SEQUENCE
    SQLITE_CORRUPT_VTAB SQLITE_EMPTY SQLITE_ERROR SQLITE_ERROR_MISSING_COLLSEQ SQLITE_ERROR_RETRY
    SQLITE_ERROR_SNAPSHOT SQLITE_FORMAT SQLITE_FULL SQLITE_INTERNAL SQLITE_INTERRUPT SQLITE_IOERR
    SQLITE_IOERR_ACCESS SQLITE_IOERR_AUTH SQLITE_IOERR_BEGIN_ATOMIC SQLITE_IOERR_BLOCKED
    SQLITE_IOERR_CHECKRESERVEDLOCK SQLITE_IOERR_CLOSE SQLITE_IOERR_COMMIT_ATOMIC
    SQLITE_IOERR_CONVPATH SQLITE_IOERR_CORRUPTFS SQLITE_IOERR_DATA SQLITE_IOERR_DELETE
    SQLITE_IOERR_DELETE_NOENT SQLITE_IOERR_DIR_CLOSE SQLITE_IOERR_DIR_FSYNC SQLITE_IOERR_FSTAT
    SQLITE_IOERR_FSYNC SQLITE_IOERR_GETTEMPPATH SQLITE_IOERR_LOCK SQLITE_IOERR_MMAP
    SQLITE_IOERR_NOMEM SQLITE_IOERR_RDLOCK SQLITE_IOERR_READ SQLITE_IOERR_ROLLBACK_ATOMIC
    SQLITE_IOERR_SEEK SQLITE_IOERR_SHMLOCK SQLITE_IOERR_SHMMAP SQLITE_IOERR_SHMOPEN
    SQLITE_IOERR_SHMSIZE SQLITE_IOERR_SHORT_READ SQLITE_IOERR_TRUNCATE SQLITE_IOERR_UNLOCK
    SQLITE_IOERR_VNODE SQLITE_IOERR_WRITE SQLITE_LIMIT_ATTACHED SQLITE_LIMIT_COLUMN
    SQLITE_LIMIT_COMPOUND_SELECT SQLITE_LIMIT_EXPR_DEPTH SQLITE_LIMIT_FUNCTION_ARG
    SQLITE_LIMIT_LENGTH SQLITE_LIMIT_LIKE_PATTERN_LENGTH SQLITE_LIMIT_SQL_LENGTH
    SQLITE_LIMIT_TRIGGER_DEPTH SQLITE_LIMIT_VARIABLE_NUMBER SQLITE_LIMIT_VDBE_OP
    SQLITE_LIMIT_WORKER_THREADS SQLITE_LOCKED SQLITE_LOCKED_SHAREDCACHE SQLITE_LOCKED_VTAB
    SQLITE_MISMATCH SQLITE_MISUSE SQLITE_NOLFS SQLITE_NOMEM SQLITE_NOTADB SQLITE_NOTFOUND
    SQLITE_NOTICE SQLITE_NOTICE_RECOVER_ROLLBACK SQLITE_NOTICE_RECOVER_WAL
    SQLITE_OK_LOAD_PERMANENTLY SQLITE_OK_SYMLINK SQLITE_PERM SQLITE_PROTOCOL SQLITE_RANGE
    SQLITE_READONLY SQLITE_READONLY_CANTINIT SQLITE_READONLY_CANTLOCK SQLITE_READONLY_DBMOVED
    SQLITE_READONLY_DIRECTORY SQLITE_READONLY_RECOVERY SQLITE_READONLY_ROLLBACK SQLITE_ROW
    SQLITE_SCHEMA SQLITE_TOOBIG SQLITE_WARNING SQLITE_WARNING_AUTOINDEX"
  ">=3.12": "LEGACY_TRANSACTION_CONTROL SQLITE_DBCONFIG_DEFENSIVE SQLITE_DBCONFIG_DQS_DDL
    SQLITE_DBCONFIG_DQS_DML SQLITE_DBCONFIG_ENABLE_FKEY SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER
    SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION SQLITE_DBCONFIG_ENABLE_QPSG SQLITE_DBCONFIG_ENABLE_TRIGGER
    SQLITE_DBCONFIG_ENABLE_VIEW SQLITE_DBCONFIG_LEGACY_ALTER_TABLE
    SQLITE_DBCONFIG_LEGACY_FILE_FORMAT SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE
    SQLITE_DBCONFIG_RESET_DATABASE SQLITE_DBCONFIG_TRIGGER_EQP SQLITE_DBCONFIG_TRUSTED_SCHEMA
    SQLITE_DBCONFIG_WRITABLE_SCHEMA"
  ">=3.7": "SQLITE_CREATE_VTABLE SQLITE_DONE SQLITE_DROP_VTABLE SQLITE_FUNCTION SQLITE_RECURSIVE
    SQLITE_SAVEPOINT"
"sre_compile":
  "<3.13": "SRE_FLAG_TEMPLATE"
  ">=3.7": "OP_LOCALE_IGNORE OP_UNICODE_IGNORE dis"
"sre_constants":
  "<3.11": "CALL"
  "<3.13": "SRE_FLAG_TEMPLATE"
  "<3.7": "RANGE_IGNORE"
  ">=3.7": "GROUPREF_LOC_IGNORE GROUPREF_UNI_IGNORE IN_LOC_IGNORE IN_UNI_IGNORE LITERAL_LOC_IGNORE
    LITERAL_UNI_IGNORE NOT_LITERAL_LOC_IGNORE NOT_LITERAL_UNI_IGNORE OP_LOCALE_IGNORE
    OP_UNICODE_IGNORE RANGE_UNI_IGNORE"
"sre_parse":
  "<3.11": "Verbose"
  "<3.12": "expand_template"
  "<3.13": "SRE_FLAG_TEMPLATE"
  "<3.8": "Pattern"
  ">=3.11": "MAXWIDTH"
  ">=3.7": "OP_LOCALE_IGNORE OP_UNICODE_IGNORE TYPE_FLAGS"
  ">=3.8": "State"
"statistics":
  ">=3.10": "correlation covariance linear_regression"
  ">=3.13": "kde kde_random"
  ">=3.8": "NormalDist fmean geometric_mean multimode quantiles"
"sunau":
  "<3.9": "openfp"
"symtable":
  ">=3.13": "SymbolTableType"
"tarfile":
  ">=3.8": "AbsoluteLinkError AbsolutePathError FilterError LinkOutsideDestinationError
    OutsideDestinationError SpecialFileError data_filter fully_trusted_filter tar_filter"
"threading":
  ">=3.10": "getprofile gettrace"
  ">=3.12": "setprofile_all_threads settrace_all_threads"
  ">=3.8": "ExceptHookArgs excepthook get_native_id"
"time":
  "<3.8": "clock"
  ">=3.7": "CLOCK_BOOTTIME clock_gettime_ns clock_settime_ns monotonic_ns perf_counter_ns
    process_time_ns pthread_getcpuclockid thread_time thread_time_ns time_ns"
  ">=3.9": "CLOCK_TAI"
"tokenize":
  ">=3.10": "SOFT_KEYWORD"
  ">=3.12": "EXCLAMATION FSTRING_END FSTRING_MIDDLE FSTRING_START"
  ">=3.8": "COLONEQUAL TYPE_COMMENT TYPE_IGNORE"
"tracemalloc":
  ">=3.9": "reset_peak"
"tty":
  ">=3.12": "cfmakecbreak cfmakeraw"
"types":
  ">=3.10": "EllipsisType NoneType NotImplementedType UnionType"
  ">=3.12": "get_original_bases"
  ">=3.13": "CapsuleType"
  ">=3.7": "ClassMethodDescriptorType MethodDescriptorType MethodWrapperType WrapperDescriptorType
    resolve_bases"
  ">=3.8": "CellType"
  ">=3.9": "GenericAlias"
"typing":
  "<3.7": "GenericMeta"
  ">=3.10": "Concatenate ParamSpec ParamSpecArgs ParamSpecKwargs TypeAlias TypeGuard is_typeddict"
  ">=3.11": "LiteralString Never NotRequired Required Self TypeVarTuple Unpack assert_never
    assert_type clear_overloads dataclass_transform get_overloads reveal_type"
  ">=3.12": "TypeAliasType override"
  ">=3.13": "NoDefault ReadOnly TypeIs get_protocol_members is_protocol"
  ">=3.7": "ForwardRef OrderedDict"
  ">=3.8": "Final Literal Protocol SupportsIndex TypedDict final get_args get_origin
    runtime_checkable"
  ">=3.9": "Annotated"
"unicodedata":
  "<3.10": "ucnhash_CAPI"
  ">=3.8": "is_normalized"
"unittest":
  "<3.13": "findTestCases getTestCaseNames makeSuite"
  ">=3.11": "doModuleCleanups enterModuleContext"
  ">=3.8": "IsolatedAsyncioTestCase addModuleCleanup"
"uuid":
  "<3.7": "lib libname"
  ">=3.12": "main"
  ">=3.7": "SafeUUID"
"venv":
  ">=3.9": "CORE_VENV_DEPS"
"warnings":
  ">=3.13": "deprecated"
"wave":
  "<3.9": "openfp"
"zipfile":
  ">=3.8": "Path"
