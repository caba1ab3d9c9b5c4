<!-- For WinSW 2, saved beside this file as edgelife-daq.exe. See docs/deployment.md. -->
<service>
  <id>edgelife-daq</id>
  <name>edgelife daq</name>
  <description>Acquires this machine's signals and sends their features to Kafka.</description>
  <executable>%BASE%\venv\Scripts\python.exe</executable>
  <arguments>-m edgelife_cli run "%BASE%\plant.yaml" --stages daq,features --machine lathe-1</arguments>
  <env name="NUMBA_CACHE_DIR" value="%BASE%\edgelife-state\compiled"/>
  <!-- <env name="EDGELIFE_KAFKA_PASSWORD" value=""/> -->
  <serviceaccount>
    <domain>NT AUTHORITY</domain>
    <user>LocalService</user>
  </serviceaccount>
  <delayedAutoStart/>
  <onfailure action="restart" delay="5 sec"/>
  <stoptimeout>30 sec</stoptimeout>
  <logpath>%BASE%\logs</logpath>
  <log mode="roll-by-size"/>
</service>
