# Made by tests/diagnosis/rebuild_histories.py from huggingface-hub 0.5.0 to 2.8.0.
"huggingface_hub":
  "<0.10.0": "repocard_types"
  "<1.0.0": "commands inference_api keras_mixin repository"
  ">=0.10.0": "CachedFileInfo CachedRepoInfo CachedRevisionInfo CardData CommitInfo CommitOperation
    CommitOperationAdd CommitOperationDelete CorruptedCacheException DatasetCard DatasetCardData
    DeleteCacheStrategy Discussion DiscussionComment DiscussionCommit DiscussionEvent
    DiscussionStatusChange DiscussionTitleChange DiscussionWithDetails EvalResult HFCacheInfo
    HfFileMetadata ModelCard ModelCardData change_discussion_status comment_discussion create_commit
    create_discussion create_pull_request edit_discussion_comment get_discussion_details
    get_hf_file_metadata get_repo_discussions merge_pull_request rename_discussion repocard_data
    scan_cache_dir try_to_load_from_cache upload_folder"
  ">=0.11.0": "CacheNotFound _login cached_assets_path create_branch create_tag delete_branch
    delete_folder delete_tag dump_environment_info interpreter_login list_spaces"
  ">=0.12.0": "GitRefInfo GitRefs RepoUrl SpaceHardware SpaceRuntime SpaceStage UserLikes _space_api
    add_space_secret delete_space_secret get_space_runtime list_liked_repos list_repo_refs
    request_space_hardware unlike"
  ">=0.12.0,<0.28.0": "like"
  ">=0.13.0": "GitCommitInfo RepoCard SpaceCard SpaceCardData list_repo_commits pause_space
    restart_space"
  ">=0.13.0,<2.0.0": "duplicate_space"
  ">=0.14.0": "HfFileSystem HfFileSystemFile HfFileSystemResolvedPath WebhookPayload
    WebhookPayloadComment WebhookPayloadDiscussion WebhookPayloadDiscussionChanges
    WebhookPayloadEvent WebhookPayloadMovedTo WebhookPayloadRepo WebhookPayloadUrl
    WebhookPayloadWebhook WebhooksServer _webhooks_payload _webhooks_server get_session
    hf_file_system set_space_sleep_time webhook_endpoint"
  ">=0.14.0,<0.23.0": "list_files_info"
  ">=0.14.0,<0.27.0": "MultiCommitException _multi_commits create_commits_on_pr plan_multi_commits"
  ">=0.14.0,<1.0.0": "configure_http_backend"
  ">=0.15.0": "InferenceClient InferenceTimeoutError run_as_future"
  ">=0.15.0,<0.16.2": "_inference _inference_types"
  ">=0.15.0,<1.0.0": "get_token_permission"
  ">=0.16.2": "AsyncInferenceClient CommitOperationCopy CommitScheduler HFSummaryWriter
    _commit_scheduler _tensorboard_logger inference repo_info"
  ">=0.17.0": "SpaceStorage SpaceVariable add_space_variable delete_space_variable file_exists
    get_space_variables repo_exists super_squash_history"
  ">=0.17.0,<2.0.0": "delete_space_storage request_space_storage"
  ">=0.18.0": "Collection CollectionItem User add_collection_item create_collection
    delete_collection delete_collection_item get_collection list_repo_likers preupload_lfs_files
    update_collection_item update_collection_metadata"
  ">=0.19.0": "InferenceEndpoint InferenceEndpointError InferenceEndpointStatus
    InferenceEndpointTimeoutError InferenceEndpointType _inference_endpoints
    create_inference_endpoint delete_inference_endpoint get_inference_endpoint
    list_inference_endpoints pause_inference_endpoint resume_inference_endpoint
    scale_to_zero_inference_endpoint update_inference_endpoint"
  ">=0.20.0": "accept_access_request cancel_access_request get_paths_info get_safetensors_metadata
    get_token grant_access list_accepted_access_requests list_collections
    list_pending_access_requests list_rejected_access_requests list_repo_tree
    parse_safetensors_file_metadata reject_access_request"
  ">=0.21.0": "HfFileSystemStreamFile StateDictSplit revision_exists serialization
    split_state_dict_into_shards_factory split_torch_state_dict_into_shards"
  ">=0.21.0,<0.24.0": "split_numpy_state_dict_into_shards"
  ">=0.21.0,<1.0.0": "split_tf_state_dict_into_shards"
  ">=0.22.0": "AudioClassificationInput AudioClassificationOutputElement
    AudioClassificationParameters AudioToAudioInput AudioToAudioOutputElement
    AutomaticSpeechRecognitionGenerationParameters AutomaticSpeechRecognitionInput
    AutomaticSpeechRecognitionOutput AutomaticSpeechRecognitionOutputChunk
    AutomaticSpeechRecognitionParameters ChatCompletionInput ChatCompletionInputMessage
    ChatCompletionOutput ChatCompletionStreamOutput ChatCompletionStreamOutputChoice
    ChatCompletionStreamOutputDelta DepthEstimationInput DepthEstimationOutput
    DocumentQuestionAnsweringInput DocumentQuestionAnsweringInputData
    DocumentQuestionAnsweringOutputElement DocumentQuestionAnsweringParameters
    FeatureExtractionInput FillMaskInput FillMaskOutputElement FillMaskParameters
    ImageClassificationInput ImageClassificationOutputElement ImageClassificationParameters
    ImageSegmentationInput ImageSegmentationOutputElement ImageSegmentationParameters
    ImageToImageInput ImageToImageOutput ImageToImageParameters ImageToImageTargetSize
    ImageToTextGenerationParameters ImageToTextInput ImageToTextOutput ImageToTextParameters
    ObjectDetectionBoundingBox ObjectDetectionInput ObjectDetectionOutputElement
    ObjectDetectionParameters QuestionAnsweringInput QuestionAnsweringInputData
    QuestionAnsweringOutputElement QuestionAnsweringParameters SentenceSimilarityInput
    SentenceSimilarityInputData SummarizationInput SummarizationOutput TableQuestionAnsweringInput
    TableQuestionAnsweringInputData TableQuestionAnsweringOutputElement Text2TextGenerationInput
    Text2TextGenerationOutput Text2TextGenerationParameters TextClassificationInput
    TextClassificationOutputElement TextClassificationParameters TextGenerationInput
    TextGenerationOutput TextGenerationOutputDetails TextGenerationOutputToken
    TextGenerationStreamOutput TextToAudioGenerationParameters TextToAudioInput TextToAudioOutput
    TextToAudioParameters TextToImageInput TextToImageOutput TextToImageParameters
    TokenClassificationInput TokenClassificationOutputElement TokenClassificationParameters
    TranslationInput TranslationOutput VideoClassificationInput VideoClassificationOutputElement
    VideoClassificationParameters VisualQuestionAnsweringInput VisualQuestionAnsweringInputData
    VisualQuestionAnsweringOutputElement VisualQuestionAnsweringParameters
    ZeroShotClassificationInput ZeroShotClassificationOutputElement ZeroShotClassificationParameters
    ZeroShotImageClassificationInput ZeroShotImageClassificationOutputElement
    ZeroShotImageClassificationParameters ZeroShotObjectDetectionBoundingBox
    ZeroShotObjectDetectionInput ZeroShotObjectDetectionOutputElement errors"
  ">=0.22.0,<0.23.0": "ChatCompletionOutputChoice ChatCompletionOutputChoiceMessage
    TextGenerationOutputSequenceDetails TextGenerationParameters TextGenerationPrefillToken
    TextGenerationStreamDetails"
  ">=0.22.0,<0.26.0": "SummarizationGenerationParameters TranslationGenerationParameters"
  ">=0.22.0,<0.27.0": "ZeroShotClassificationInputData ZeroShotImageClassificationInputData
    ZeroShotObjectDetectionInputData"
  ">=0.22.0,<0.29.0": "TextToImageTargetSize"
  ">=0.23.0": "ChatCompletionInputFunctionDefinition ChatCompletionOutputComplete
    ChatCompletionOutputFunctionDefinition ChatCompletionOutputLogprob ChatCompletionOutputLogprobs
    ChatCompletionOutputMessage ChatCompletionOutputToolCall ChatCompletionOutputTopLogprob
    ChatCompletionOutputUsage ChatCompletionStreamOutputDeltaToolCall
    ChatCompletionStreamOutputFunction ChatCompletionStreamOutputLogprob
    ChatCompletionStreamOutputLogprobs ChatCompletionStreamOutputTopLogprob
    TextGenerationInputGenerateParameters TextGenerationInputGrammarType
    TextGenerationOutputBestOfSequence TextGenerationOutputPrefillToken
    TextGenerationStreamOutputStreamDetails TextGenerationStreamOutputToken _local_folder"
  ">=0.23.0,<0.26.0": "ChatCompletionInputToolTypeClass"
  ">=0.24.0": "ChatCompletionInputFunctionName ChatCompletionInputGrammarType
    ChatCompletionInputMessageChunk ChatCompletionInputURL WebhookInfo WebhookWatchedItem
    create_webhook delete_webhook disable_webhook enable_webhook get_torch_storage_id
    get_torch_storage_size get_webhook list_webhooks save_torch_model save_torch_state_dict
    update_webhook"
  ">=0.24.0,<1.0.0": "get_tf_storage_size"
  ">=0.25.0": "DatasetInfo ModelInfo SpaceInfo auth_check get_user_overview
    list_organization_members list_user_followers list_user_following update_repo_settings"
  ">=0.25.0,<2.0.0": "_upload_large_folder upload_large_folder"
  ">=0.26.0": "AudioClassificationOutputTransform AutomaticSpeechRecognitionEarlyStoppingEnum
    ChatCompletionInputStreamOptions ChatCompletionStreamOutputUsage
    ImageClassificationOutputTransform ImageToTextEarlyStoppingEnum SummarizationParameters
    TextClassificationOutputTransform TextToAudioEarlyStoppingEnum TextToSpeechEarlyStoppingEnum
    TextToSpeechGenerationParameters TextToSpeechInput TextToSpeechOutput TextToSpeechParameters
    TranslationParameters VideoClassificationOutputTransform auth_list auth_switch list_papers
    paper_info"
  ">=0.26.0,<0.27.0": "ChatCompletionInputToolType ToolElement"
  ">=0.27.0": "ChatCompletionInputMessageChunkType ChatCompletionInputToolChoiceClass
    ChatCompletionInputToolChoiceEnum DDUFEntry FeatureExtractionInputTruncationDirection
    ImageSegmentationSubtask Padding SummarizationTruncationStrategy
    TableQuestionAnsweringParameters Text2TextGenerationTruncationStrategy
    TextGenerationOutputFinishReason TokenClassificationAggregationStrategy
    TranslationTruncationStrategy TypeEnum ZeroShotObjectDetectionParameters export_entries_as_dduf
    export_folder_as_dduf load_state_dict_from_file load_torch_model read_dduf_file"
  ">=0.27.0,<0.32.0": "ChatCompletionInputGrammarTypeType"
  ">=0.28.0": "TextToVideoInput TextToVideoOutput TextToVideoParameters"
  ">=0.30.0": "create_inference_endpoint_from_catalog list_inference_catalog list_lfs_files
    permanently_delete_lfs_files"
  ">=0.32.0": "Agent ChatCompletionInputJSONSchema ChatCompletionInputResponseFormatJSONObject
    ChatCompletionInputResponseFormatJSONSchema ChatCompletionInputResponseFormatText MCPClient
    OAuthInfo OAuthOrgInfo OAuthUserInfo _oauth attach_huggingface_oauth dataclasses
    parse_huggingface_oauth"
  ">=0.34.0": "ImageToVideoInput ImageToVideoOutput ImageToVideoParameters ImageToVideoTargetSize
    JobInfo JobOwner JobStage JobStatus _jobs_api cancel_job cli fetch_job_logs inspect_job
    list_jobs run_job run_uv_job"
  ">=0.35.0": "create_scheduled_job create_scheduled_uv_job delete_scheduled_job
    inspect_scheduled_job resume_scheduled_job suspend_scheduled_job"
  ">=0.36.0": "Organization get_organization_overview"
  ">=0.6.0": "fastai_utils"
  ">=0.8.1": "_commit_api _snapshot_download"
  ">=0.9.0": "community"
  ">=1.0.0": "ASYNC_CLIENT_FACTORY_T CLIENT_FACTORY_T DryRunFileInfo close_session get_async_session
    hf_raise_for_status list_organization_followers set_async_client_factory set_client_factory
    typer_factory"
  ">=1.1.0": "verify_repo_checksums"
  ">=1.10.0": "KernelInfo copy_files kernel_info"
  ">=1.11.0": "SpaceSearchResult fetch_space_logs search_spaces"
  ">=1.13.0": "HfUri list_spaces_hardware parse_hf_uri"
  ">=1.14.0": "SpaceSecret get_space_secrets"
  ">=1.16.0": "JobDurations JobInitiator"
  ">=1.17.0": "JobHardwareInfo RepoStorageInfo list_user_repos update_job_labels
    update_scheduled_job_labels"
  ">=1.19.0": "_oidc"
  ">=1.2.0": "RepoFile RepoFolder hffs list_daily_papers"
  ">=1.2.0,<1.3.0": "offline_mode"
  ">=1.20.0": "_upload_pipeline wait_for_job wait_for_space"
  ">=1.20.0,<1.21.0": "_oauth_device"
  ">=1.22.0": "CachedIncompleteFileInfo Sandbox SandboxCommandResult SandboxPool SandboxProcess
    _sandbox _sandbox_cache _tree_cache sync_job_volume trigger_scheduled_job"
  ">=1.23.0": "SpaceTemplate get_cached_repo_tree list_space_templates"
  ">=1.26.0": "ResolvedRevision _revision resolve_revision update_collection_resource_group"
  ">=1.28.0": "InferenceEndpointHardware list_inference_endpoints_hardware"
  ">=1.29.0": "update_bucket_settings"
  ">=1.3.0": "ImageTextToImageInput ImageTextToImageOutput ImageTextToImageParameters
    ImageTextToImageTargetSize ImageTextToVideoInput ImageTextToVideoOutput
    ImageTextToVideoParameters ImageTextToVideoTargetSize check_cli_update fetch_job_metrics
    get_local_safetensors_metadata is_offline_mode parse_local_safetensors_file_metadata"
  ">=1.32.0": "JobNetwork"
  ">=1.4.0": "EvalResultEntry JobAccelerator JobHardware _eval_results eval_result_entries_to_yaml
    list_jobs_hardware parse_eval_result_entries"
  ">=1.5.0": "BucketFile BucketFileMetadata BucketFolder BucketInfo BucketUrl SyncOperation SyncPlan
    _buckets _hot_reload batch_bucket_files bucket_info create_bucket delete_bucket
    download_bucket_files get_bucket_file_metadata get_bucket_paths_info list_bucket_tree
    list_buckets move_bucket sync_bucket"
  ">=1.6.0": "_dataset_viewer disable_space_dev_mode duplicate_repo enable_space_dev_mode
    list_dataset_parquet_files"
  ">=1.8.0": "DatasetLeaderboardEntry Volume get_dataset_leaderboard read_paper"
  ">=1.9.0": "delete_space_volumes set_space_volumes"
  ">=2.1.1": "DuplicatedRepoUrl InferenceCatalogModel InferenceCatalogRecipe ZeroGpuQuota
    get_zero_gpu_quota rerun_job update_job_expose update_scheduled_job_schedule"
  ">=2.3.0": "_bucket_live_follow get_sharded_safetensors_metadata list_scheduled_jobs
    upload_attachment"
  ">=2.5.0": "revoke_tokens"
  ">=2.6.0": "CreditBalance CreditsInfo CreditsPurchaseLink ResourceGroup assign_resource_group_item
    create_credits_purchase_link create_resource_group delete_resource_group get_credits
    get_resource_group list_resource_groups unassign_resource_group_item update_resource_group"
"huggingface_hub.cli":
  ">=0.34.0,<1.0.0": "BaseHuggingfaceCLICommand"
  ">=0.34.0,<1.5.0": "repo"
  ">=0.34.0,<2.0.0": "repo_files upload_large_folder"
  ">=1.1.0": "inference_endpoints"
  ">=1.11.0,<2.0.0": "deprecated_cli"
  ">=1.13.0": "_file_listing"
  ">=1.15.0": "_help_formatter"
  ">=1.18.0": "_city_game _cp"
  ">=1.22.0": "_completion _framework out sandbox"
  ">=1.3.0": "datasets models spaces"
  ">=1.32.0": "_uv_script_header"
  ">=1.4.0": "_errors collections papers skills"
  ">=1.5.0": "buckets extensions repos"
  ">=1.6.0": "discussions webhooks"
  ">=1.9.0": "_output _skills"
  ">=2.6.0": "billing resource_groups"
"huggingface_hub.commands":
  ">=0.10.0,<1.0.0": "_cli_utils delete_cache scan_cache"
  ">=0.11.0,<1.0.0": "env"
  ">=0.17.0,<1.0.0": "download upload"
  ">=0.23.0,<1.0.0": "tag"
  ">=0.24.0,<1.0.0": "repo_files"
  ">=0.25.0,<1.0.0": "upload_large_folder version"
  ">=0.32.0,<1.0.0": "repo"
"huggingface_hub.inference":
  ">=0.16.2,<0.22.0": "_text_generation"
  ">=0.16.2,<0.25.0": "_types"
  ">=0.22.0,<0.26.0": "_templating"
  ">=0.28.0": "_providers"
  ">=0.32.0": "_mcp"
"huggingface_hub.serialization":
  ">=0.21.0,<0.24.0": "_numpy split_numpy_state_dict_into_shards"
  ">=0.21.0,<1.0.0": "_tensorflow split_tf_state_dict_into_shards"
  ">=0.24.0": "get_torch_storage_id get_torch_storage_size save_torch_model save_torch_state_dict"
  ">=0.24.0,<1.0.0": "get_tf_storage_size"
  ">=0.27.0": "_dduf load_state_dict_from_file load_torch_model"
"huggingface_hub.utils":
  ">=0.10.0": "BadRequestError CachedFileInfo CachedRepoInfo CachedRevisionInfo
    CorruptedCacheException DeleteCacheStrategy HFCacheInfo HFValidationError HfHubHTTPError
    _cache_manager _headers _http _runtime _typing _validators build_hf_headers get_fastai_version
    get_fastcore_version get_graphviz_version get_hf_hub_version get_jinja_version get_pydot_version
    get_python_version get_tf_version get_token_to_send get_torch_version hf_raise_for_status
    http_backoff is_fastai_available is_fastcore_available is_graphviz_available is_jinja_available
    is_pydot_available is_tf_available is_torch_available scan_cache_dir validate_hf_hub_args
    validate_repo_id yaml_dump"
  ">=0.10.0,<1.0.0": "HfFolder _hf_folder"
  ">=0.11.0": "CacheNotFound _cache_assets _chunk_utils _git_credential _pagination
    cached_assets_path chunk_iterable dump_environment_info is_google_colab is_notebook
    list_credential_helpers run_interactive_subprocess set_git_credential unset_git_credential"
  ">=0.11.0,<0.14.0": "erase_from_credential_store read_from_credential_store
    write_to_credential_store"
  ">=0.11.0,<1.0.0": "smoothly_deprecate_use_auth_token"
  ">=0.12.0": "GatedRepoError SoftTemporaryDirectory get_pillow_version is_pillow_available
    tqdm_stream_file"
  ">=0.12.0,<1.0.0": "get_hf_transfer_version is_hf_transfer_available"
  ">=0.13.0": "_telemetry send_telemetry"
  ">=0.14.0": "_experimental capture_output experimental get_gradio_version get_session
    is_gradio_available paginate"
  ">=0.14.0,<0.23.0": "IGNORE_GIT_FOLDER_PATTERNS"
  ">=0.14.0,<1.0.0": "configure_http_backend"
  ">=0.15.0": "LocalTokenNotFoundError get_numpy_version is_numpy_available"
  ">=0.16.2": "get_aiohttp_version get_pydantic_version get_tensorboard_version is_aiohttp_available
    is_pydantic_available is_tensorboard_available"
  ">=0.18.0": "FileMetadataError"
  ">=0.19.0": "insecure_hashlib"
  ">=0.19.0,<1.0.0": "reset_sessions"
  ">=0.20.0": "NotASafetensorsRepoError OfflineModeIsEnabled SafetensorsFileMetadata
    SafetensorsParsingError SafetensorsRepoMetadata TensorInfo _safetensors"
  ">=0.21.0": "DisabledRepoError get_token is_package_available is_safetensors_available"
  ">=0.21.0,<0.26.0": "_token"
  ">=0.22.0": "WeakFileLock is_jsonable"
  ">=0.22.0,<0.26.0": "get_minijinja_version is_minijinja_available"
  ">=0.23.0": "DEFAULT_IGNORE_PATTERNS FORBIDDEN_FOLDERS fix_hf_endpoint_in_url get_fastapi_version
    is_fastapi_available"
  ">=0.24.0": "is_simple_optional_type unwrap_simple_optional_type"
  ">=0.25.0": "_lfs is_colab_enterprise"
  ">=0.26.0": "_auth get_stored_tokens"
  ">=0.30.0": "XetFileData XetTokenType _xet parse_xet_file_data_from_response"
  ">=0.30.0,<1.23.0": "XetConnectionInfo fetch_xet_connection_info_from_repo_info
    refresh_xet_connection_info"
  ">=0.34.0": "_dotenv _xet_progress_reporting"
  ">=0.6.0": "_subprocess run_subprocess"
  ">=0.8.1": "EntryNotFoundError RepositoryNotFoundError RevisionNotFoundError sha"
  ">=0.8.1,<0.25.0": "_errors"
  ">=0.9.0": "LocalEntryNotFoundError _datetime _paths are_progress_bars_disabled
    disable_progress_bars enable_progress_bars filter_repo_objects parse_datetime tqdm"
  ">=1.0.0": "ANSI ASYNC_CLIENT_FACTORY_T CLIENT_FACTORY_T _parsing _terminal close_session
    get_async_session http_stream_backoff installation_method set_async_client_factory
    set_client_factory tabulate"
  ">=1.1.0": "_verification is_tqdm_disabled"
  ">=1.10.0": "silent_tqdm"
  ">=1.13.0": "HfMount HfUri _hf_uris parse_hf_mount parse_hf_uri"
  ">=1.16.0": "is_hf_uri"
  ">=1.2.0": "RateLimitInfo parse_ratelimit_headers"
  ">=1.20.0": "JobNotFoundError select_choice"
  ">=1.21.0": "_oauth_device"
  ">=1.22.0": "CachedIncompleteFileInfo"
  ">=1.25.0": "hf_thread_map"
  ">=1.32.0": "_shared_blobs sys"
  ">=1.5.0": "BucketNotFoundError StatusLine"
  ">=1.9.0": "_detect_agent detect_agent is_agent"
  ">=2.5.0": "EgressLimitError"
